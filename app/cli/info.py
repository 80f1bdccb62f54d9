"""kinpose info"""

import json
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument

from kinpose.app.cli.options import JsonOption


def info(
    recording: Annotated[Path, Argument(metavar="F.mcap", help="The recording to describe.")],
    as_json: JsonOption = False,
) -> None:
    """Describe a recording."""
    from kinpose.app.session.edits import Edits
    from kinpose.app.session.reader import Session

    session = Session(recording)
    source, edits = session.recorded_from, Edits.read(session)
    facts = {
        **asdict(session.totals()),
        "source": source.name,
        "simulated": source.simulated,
        "colour": session.info.has_colour,
        "depth": session.info.has_depth,
        **asdict(edits.description),
        "markers": list(map(asdict, session.markers)),
        "modes": list(dict.fromkeys(event["mode"] for event in session.events_of("mode"))),
        "names": edits.names,
        "started": datetime.fromtimestamp(session.start_ns / 1e9)
        .astimezone()
        .isoformat(" ", "seconds"),
        "bytes": recording.stat().st_size,
        "format": int(session.header["format"]),
        "program": session.header["program"],
    }
    if as_json:
        print(json.dumps(facts))
        return
    facts["markers"] = ", ".join(f"{each.label} at {each.time:.2f} s" for each in session.markers)
    facts["modes"] = ", ".join(facts["modes"])
    facts["names"] = ", ".join(f"{person} is {name}" for person, name in edits.names.items())
    for name, value in facts.items():
        if value not in ("", None):
            print(f"{name:<12} {('no', 'yes')[value] if isinstance(value, bool) else value}")
