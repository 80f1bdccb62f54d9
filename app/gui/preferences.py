"""What the window remembers. Participants and notes are not: they would mislabel a later take."""

from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec
from platformdirs import user_config_path

from kinpose.app.files import takes_folder, whole_or_absent
from kinpose.app.gui.theme import Theme

_MOST_RECENT = 8


def _path() -> Path:
    return user_config_path("kinpose") / "window.json"


class Preferences(msgspec.Struct):
    geometry: bytes = b""
    layout: bytes = b""
    theme: Theme = Theme.SYSTEM
    is_mirrored: bool = False
    shows_cloud: bool = False
    angles: tuple[str, ...] = "knee_flexion", "elbow_flexion"
    recent: tuple[str, ...] = ()
    takes_folder: str = msgspec.field(default_factory=lambda: str(takes_folder()))
    countdown_s: int = 0

    @classmethod
    def load(cls) -> Self:
        """Losing these costs a moment, so a damaged file only brings the defaults back."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(_path().read_bytes(), type=cls)
        return cls()

    def save(self) -> None:
        with suppress(OSError, UnicodeError):
            _path().parent.mkdir(parents=True, exist_ok=True)
            with whole_or_absent(_path()) as partial:
                partial.write_bytes(msgspec.json.format(msgspec.json.encode(self)))

    def remember(self, path: Path) -> None:
        name = str(path.absolute())
        self.recent = (name, *(each for each in self.recent if each != name))[:_MOST_RECENT]
