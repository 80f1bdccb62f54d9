"""Names people while they are live: as the user says, or by handing out roles."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinpose.inference.results import Person, Poses

_FRAMES_TO_CAST = 5  # a ghost is gone sooner
_FRAMES_TOGETHER = 30  # whoever was beside a role's holder for longer is someone else


class Cast:
    """Roles go to people as they arrive, from left to right. If a holder vanishes, a newcomer
    takes the role, since that is usually the holder with a new id.
    """

    def __init__(self, roles: Sequence[str] = ()) -> None:
        self.roles = roles
        self._lock = threading.Lock()
        self.forget()

    def forget(self) -> None:
        """For when ids start again."""
        with self._lock:
            self._names: dict[int, str] = {}
            self._frames: Counter[int] = Counter()
            self._beside: Counter[tuple[int, str]] = Counter()

    def name(self, person: int, name: str) -> None:
        """Whoever had that name gets theirs in exchange. Someone named "" is given no role."""
        with self._lock:
            earlier = self._names.get(person, "")
            self._names |= {each: earlier for each, its in self._names.items() if its == name != ""}
            self._names[person] = name
            self._beside.clear()

    def __call__(self, poses: Poses) -> Poses:
        with self._lock:
            if self.roles:
                self._hand_out(sorted(poses.people, key=lambda each: np.nanmean(each.pixels[:, 0])))
            people = [replace(each, name=self._names.get(each.id) or None) for each in poses.people]
        return replace(poses, people=tuple(people))

    def _hand_out(self, people: list[Person]) -> None:
        present, names = [person.id for person in people], self._names
        self._frames.update(present)
        for role in self.roles:
            holders = sorted(each for each in present if names.get(each) == role)
            for stand_in in holders[1:]:
                del names[stand_in]
            free = [each for each in present if each not in names]
            if holders:
                self._beside.update((each, role) for each in free)
                continue
            for each in free:
                if (
                    self._frames[each] >= _FRAMES_TO_CAST
                    and self._beside[each, role] < _FRAMES_TOGETHER
                ):
                    names[each] = role
                    break
