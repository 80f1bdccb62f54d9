"""The training material in a data folder, split into what is trained on and what is held out."""

import os
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from kinpose.training.data.coco import Photo, decode_photo, find_labels, read_photos
from kinpose.training.data.cutouts import Cutout, cut_out
from kinpose.training.simulator.bodies import Body, bake_bodies, bodies_from
from kinpose.training.simulator.motion import Clip, made_up_walks, read_clips

_BODY_COUNT = 160
_HOLD_OUT_EVERY = 10
_HELD_OUT_SUBJECTS = ("hdm05/tr_", "cmu-walks/39_", "cmu-walks/12_", "cmu-mixed/86_")


@dataclass(frozen=True)
class Corpus:
    """`folder` holds mocap.zip and perhaps train/, as docs/training.md describes.

    Without one, the simulator makes do with its own walks, gestures and patterns.
    """

    folder: Path | None = None
    held_out: bool = False

    def _is_wanted(self, index: int) -> bool:
        return (index % _HOLD_OUT_EVERY == 0) == self.held_out

    @cached_property
    def bodies(self) -> list[Body]:
        cache = user_cache_path("kinpose", ensure_exists=True) / f"bodies-{_BODY_COUNT}.npz"
        if not cache.exists():
            partial = cache.with_suffix(f".{os.getpid()}.npz")
            np.savez(partial, allow_pickle=False, **bake_bodies(_BODY_COUNT))
            partial.replace(cache)
        bodies = bodies_from(dict(np.load(cache)))
        return [body for index, body in enumerate(bodies) if self._is_wanted(index)]

    @cached_property
    def clips(self) -> list[Clip]:
        clips = read_clips(self.folder / "mocap.zip") if self.folder else []
        clips = [c for c in clips if c.name.startswith(_HELD_OUT_SUBJECTS) == self.held_out]
        return clips or made_up_walks(np.random.default_rng(int(self.held_out)))

    @cached_property
    def rooms(self) -> list[np.ndarray]:
        """Photographs of rooms, BGR."""
        archive = self.folder and self.folder / "train" / "rooms-rgb.zip"
        if not (archive and archive.exists()):
            return []
        with zipfile.ZipFile(archive) as files:
            names = sorted(name for name in files.namelist() if name.endswith(".jpg"))
            wanted = (name for index, name in enumerate(names) if self._is_wanted(index))
            return [decode_photo(files.read(name)) for name in wanted]

    @property
    def photo_sets(self) -> list[list[Photo]]:
        """Each folder or zip archive under train/ that has a keypoints.json."""
        return [photos for photos, _ in self._labelled]

    @cached_property
    def cutouts(self) -> list[Cutout]:
        return [cutout for _, cutouts in self._labelled for cutout in cutouts]

    @cached_property
    def _labelled(self) -> list[tuple[list[Photo], list[Cutout]]]:
        entries = sorted(self.folder.glob("train/*")) if self.folder else []
        return [cut_out(read_photos(labels)) for labels in filter(None, map(find_labels, entries))]
