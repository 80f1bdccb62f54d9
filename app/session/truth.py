"""The true joints that a simulated recording holds."""

import json
from typing import Any

import numpy as np

from kinpose.app.session.format import Topic
from kinpose.app.session.reader import Session
from kinpose.models.skeleton import JOINTS


def truth_to_json(frame: int, positions: np.ndarray, visible: np.ndarray) -> dict[str, Any]:
    """Of (people, joints, 3) metres, and whether each joint shows."""
    people = [
        {
            name: {"position": position, "visible": shows}
            for name, position, shows in zip(JOINTS, *person, strict=True)
        }
        for person in zip(positions.astype(float).round(4).tolist(), visible.tolist(), strict=True)
    ]
    numbered = [{"id": number, "joints": joints} for number, joints in enumerate(people, start=1)]
    return {"frame": frame, "people": numbered}


def read_truth(session: Session) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Positions and visibility by frame. Empty unless `kinpose simulate` made the recording."""
    if not session.info.simulated:
        return {}
    records = map(json.loads, session.contents(Topic.TRUTH))
    return {record["frame"]: _arrays(record["people"]) for record in records}


def _arrays(people: list[dict[str, Any]]) -> tuple[np.ndarray, np.ndarray]:
    joints = [person["joints"][name] for person in people for name in JOINTS]
    positions = np.reshape([joint["position"] for joint in joints], (-1, len(JOINTS), 3))
    return positions, np.array([joint["visible"] for joint in joints], bool).reshape(
        -1, len(JOINTS)
    )
