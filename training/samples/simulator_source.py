"""Samples that the simulator renders on demand."""

from collections.abc import Mapping

import cv2
import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.config import Mode
from kinpose.models.skeleton import MAIN_JOINTS, NECK, PELVIS
from kinpose.training.data.corpus import Corpus
from kinpose.training.data.cutouts import Cutout
from kinpose.training.data.labels import JointState
from kinpose.training.data.simulated import is_placeable, true_pixels
from kinpose.training.samples.compositing import (
    Pasted,
    create_backdrop,
    overlay_image,
    paste,
)
from kinpose.training.samples.sample import Canvas, Framing, Sample
from kinpose.training.simulator.flat_pictures import flatten_person
from kinpose.training.simulator.motion import PoseSampler
from kinpose.training.simulator.raster import Surfaces
from kinpose.training.simulator.room import FIRST_FURNITURE
from kinpose.training.simulator.scene import (
    Scene,
    SceneSampler,
    exposed,
    first_material,
    owners,
    visible,
)
from kinpose.training.simulator.sensor import (
    mask_background,
    measure,
    random_sensor,
    with_dropouts,
)
from kinpose.training.simulator.shading import make_tiles, paint, random_look
from kinpose.training.simulator.wardrobe import Part

_SYNTHETIC_MODE_WEIGHTS = {Mode.RGB: 1, Mode.RGBD: 1.6, Mode.DEPTH: 3}
_CUTOUT_MODE_WEIGHTS = {Mode.RGBD: 2.4}  # inflated outlines are too crude for depth alone
_CUTOUT_FRACTION = 0.7  # of the people, in a source that has cut-outs
_FLAT_FRACTION = 0.12  # of the scenes with one person
_MASKED_DEPTH_FRACTION = 0.1
_BACKDROP_FRACTION = 0.7
_FIELD_OF_VIEW = np.array([0.95, 0.6])  # the Kinect's, as x/z and y/z
_MIN_SUBJECT_JOINTS = 4
_TORSO_RADIUS_M = 0.09
_BOX_MARGIN_M = 0.12


class SimulatorSource:
    """Renders random scenes. With `cutouts`, photographed people replace most simulated ones."""

    is_photographic = False
    sample_count: int | None = None
    reuse_count = 4

    def __init__(
        self, scenes: SceneSampler, rooms: list[np.ndarray], cutouts: list[Cutout], canvas: Canvas
    ) -> None:
        self.mode_weights: Mapping[Mode, float] = (
            _CUTOUT_MODE_WEIGHTS if cutouts else _SYNTHETIC_MODE_WEIGHTS
        )
        self._scenes = scenes
        self._rooms = rooms
        self._cutouts = cutouts
        self._canvas = canvas
        self._tiles = make_tiles(rooms[:100], np.random.default_rng(0))

    def create_sample(self, index: int, rng: np.random.Generator) -> Sample:
        while (sample := self._render_scene(self._scenes.sample(rng), rng)) is None:
            pass
        return sample

    def _render_scene(self, scene: Scene, rng: np.random.Generator) -> Sample | None:
        """Return None if the framing needs a subject, and too little of it is visible."""
        positions = scene.joints()
        person_count = len(positions)
        needs_subject = self._canvas.framing is Framing.PERSON
        if needs_subject and not person_count:
            return None
        subject = int(rng.integers(max(person_count, 1)))
        camera = self._aim_camera(positions[subject : subject + 1], rng)
        is_cutout = rng.random(person_count) < (_CUTOUT_FRACTION if self._cutouts else 0)
        surfaces, pasted = self._render_surfaces(scene, camera, is_cutout, rng)

        keypoints = true_pixels(positions, camera)
        states = np.where(exposed(positions, surfaces), JointState.VISIBLE, JointState.OCCLUDED)
        for index, person in pasted.items():
            keypoints[index] = person.pixels
            states[index] = JointState.LOCATED
        owner_map = owners(surfaces)
        is_visible = visible(keypoints, camera, owner_map)
        if needs_subject and is_visible[subject, MAIN_JOINTS].sum() < _MIN_SUBJECT_JOINTS:
            return None
        if not needs_subject:  # a detector cannot locate the hidden joints of a mostly hidden body
            is_locatable = is_visible | is_placeable(keypoints, is_visible, camera)[:, None]
            states[~is_locatable] = JointState.ABSENT
        missing_states = np.where(is_cutout, JointState.UNKNOWN, JointState.ABSENT)
        states = np.where(np.isnan(keypoints[..., 0]), missing_states[:, None], states)

        colour = self._render_colour(surfaces, positions, pasted, rng)
        distances = positions[:, [NECK, PELVIS], 2].mean(axis=1) - _TORSO_RADIUS_M
        is_flat = person_count == 1 and rng.random() < _FLAT_FRACTION
        if is_flat:
            flatten_person(surfaces, owner_map == 0, distances[0], rng)
        depth = self._render_depth(surfaces, person_count, rng)
        if not (is_flat or pasted) and rng.random() < _MASKED_DEPTH_FRACTION:
            depth = mask_background(depth, owner_map >= 0, rng)
        return Sample(
            colour=colour,
            depth=depth,
            keypoints=keypoints,
            states=states,
            boxes=_compute_boxes(keypoints, distances, camera),
            weights=(np.arange(person_count) == subject).astype(float),
            distances=distances,
            positions=np.where(is_cutout[:, None, None], np.nan, positions),
            is_flat=is_flat,
        )

    def _aim_camera(self, subjects: np.ndarray, rng: np.random.Generator) -> Camera:
        """Aim at the one person in (1, J, 3) `subjects`, or anywhere if it is empty."""
        rays = rng.uniform(-0.5, 0.5, (1, 2)) * _FIELD_OF_VIEW
        if len(subjects):
            rays = subjects[0, :, :2] / np.maximum(subjects[0, :, 2:], 0.3)
        return self._canvas.create_camera(rays.clip(-_FIELD_OF_VIEW, _FIELD_OF_VIEW), rng)

    def _render_surfaces(
        self, scene: Scene, camera: Camera, is_cutout: np.ndarray, rng: np.random.Generator
    ) -> tuple[Surfaces, dict[int, Pasted]]:
        indices = np.flatnonzero(is_cutout).tolist()
        surfaces = scene.render(camera, leave_out=indices)
        positions = scene.joints()
        pasted = {}
        for index in indices:
            cutout = self._cutouts[rng.integers(len(self._cutouts))]
            material = first_material(index) + Part.TOP
            pasted[index] = paste(cutout, positions[index], surfaces, material, rng)
        return surfaces, pasted

    def _render_colour(
        self,
        surfaces: Surfaces,
        positions: np.ndarray,
        pasted: dict[int, Pasted],
        rng: np.random.Generator,
    ) -> np.ndarray:
        image = paint(surfaces, random_look(len(positions), len(self._tiles), rng), self._tiles)
        owner_map = owners(surfaces)
        if self._rooms and rng.random() < _BACKDROP_FRACTION:
            # A photograph replaces the walls, and mostly all else that lies behind the people.
            start_m = positions[:, PELVIS, 2].max(initial=0) if rng.random() < 0.7 else np.inf
            is_behind = (owner_map < 0) & (surfaces.depth > start_m)
            backdrop = create_backdrop(self._rooms, surfaces.camera.size, rng)
            is_backdrop = (surfaces.material < FIRST_FURNITURE) | is_behind
            image = overlay_image(image, backdrop, is_backdrop, rng)
        for index, person in pasted.items():
            image = overlay_image(image, person.colour, owner_map == index, rng)
        return cv2.GaussianBlur(image, (3, 3), rng.uniform(0.3, 0.8))  # the rasteriser aliases

    def _render_depth(
        self, surfaces: Surfaces, person_count: int, rng: np.random.Generator
    ) -> np.ndarray:
        depth = with_dropouts(measure(surfaces, random_sensor(person_count, rng), rng), rng)
        if self._canvas.framing is Framing.PERSON and rng.random() < 0.6:
            # The crop of a distant person enlarges the sensor's pixels.
            coarse_size = (np.array(self._canvas.size) / rng.uniform(1, 2.8)).astype(int).tolist()
            for size in (coarse_size, self._canvas.size):
                depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return depth


def create_simulator_sources(corpus: Corpus, canvas: Canvas, seed: int) -> list[SimulatorSource]:
    """Return a source of simulated people, and one of cut-outs if the corpus has any."""
    poses = PoseSampler(corpus.clips, includes_exercise=True)
    scenes = SceneSampler(corpus.bodies, poses, np.random.default_rng(seed))
    sources = [SimulatorSource(scenes, corpus.rooms, [], canvas)]
    if corpus.cutouts:
        sources.append(SimulatorSource(scenes, corpus.rooms, corpus.cutouts, canvas))
    return sources


def _compute_boxes(keypoints: np.ndarray, distances: np.ndarray, camera: Camera) -> np.ndarray:
    margins = _BOX_MARGIN_M * camera.fx / np.maximum(distances, 0.5)[:, None]
    low = np.fmin.reduce(keypoints, axis=1) - margins
    high = np.fmax.reduce(keypoints, axis=1) + margins
    return np.nan_to_num(np.stack([low, high], axis=1)).clip(0, camera.size)
