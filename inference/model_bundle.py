"""Loads the networks that a pipeline runs."""

from functools import cached_property
from pathlib import Path

from kinpose.inference.backends.base import InferenceBackend
from kinpose.inference.backends.factory import create_backend
from kinpose.inference.config import DEFAULT_REFINERS, Mode, ModelConfig, RefinerName
from kinpose.inference.detection.fusion_runner import FusionRunner
from kinpose.inference.pose3d.depth_fitting import DepthFitter
from kinpose.inference.pose3d.lifting import PoseLifter
from kinpose.inference.refinement.mediapipe_pose import PoseLandmarker
from kinpose.inference.refinement.refiner import Refiner
from kinpose.inference.refinement.rgbd_refiner import RgbdRefiner
from kinpose.inference.refinement.top_down import (
    TopDownRefiner,
    load_onnx_refiner,
    load_ssgcn_refiner,
)
from kinpose.inference.wholebody.joiner_runner import JoinerRunner
from kinpose.inference.wholebody.part_finders import (
    MediaPipePartFinder,
    PartFinder,
    RefinerPartFinder,
)
from kinpose.models import store
from kinpose.models.downloads import DOWNLOADS, sha256
from kinpose.models.errors import ModelError
from kinpose.models.fusion.loading import OPENPOSE_LICENCE, is_openpose, weights_file
from kinpose.models.fusion.settings import Strategy


class ModelBundle:
    """Slow to create, so successive pipelines share one. For use by one thread at a time."""

    def __init__(self, config: ModelConfig, backend: InferenceBackend | None = None) -> None:
        """Download and compile what `config` names; `backend` overrides `config.device`."""
        self.config = config
        self._backend = backend = backend or create_backend(config.device)
        self._notices: list[str] = []
        self._remarks = [backend.description]
        fusion_path = weights_file(config.model)
        self.fusion = self._load_fusion(fusion_path)
        choice = config.refiner
        modes = [mode for mode in Mode if mode.uses_colour]
        if choice is RefinerName.AUTO:
            modes = [mode for mode in modes if DEFAULT_REFINERS[mode] is not RefinerName.SMALL]
            choice = DEFAULT_REFINERS[modes[0]] if modes else RefinerName.SMALL
        # Confirms detections and follows tracks, in every mode. None only for `--refiner none`.
        self.refiner, path = self._load_refiner(choice)
        self.colour_refiners: dict[Mode, Refiner] = {}  # which adjust its poses
        colour_refiner_path = None
        if self.refiner and not isinstance(self.refiner, RgbdRefiner):
            self.colour_refiners = dict.fromkeys(modes, self.refiner)
            colour_refiner_path = path
            self.refiner, path = self._load_refiner(RefinerName.SMALL)
        if path and config.refiner is not RefinerName.AUTO:
            self._remarks.append((colour_refiner_path or path).stem)
        self.lifter = PoseLifter(store.LIFTER_WEIGHTS, backend)
        self.fitter = DepthFitter(store.FITTER_WEIGHTS, backend)
        paths = {
            "fusion": fusion_path,
            "refiner": path,
            "colour_refiner": colour_refiner_path,
            "lifter": store.LIFTER_WEIGHTS,
            "fitter": store.FITTER_WEIGHTS,
            "joiner": store.JOINER_WEIGHTS,
        }
        self.provenance = {
            "runtime": backend.description,
            "sha256": {name: path and sha256(path) for name, path in paths.items()},
        }

    @property
    def description(self) -> str:
        """The backend, and any departure from the default networks, in a few words."""
        return ", ".join(self._remarks)

    @property
    def notice(self) -> str:
        """What the user must be told about these networks; usually empty."""
        return "\n".join(self._notices)

    @cached_property
    def part_finder(self) -> PartFinder:
        """The source of face and hand landmarks. The first access may download it."""
        refiner = self.colour_refiners.get(Mode.RGB)
        if isinstance(refiner, TopDownRefiner) and refiner.is_whole_body:
            return RefinerPartFinder(refiner)
        return MediaPipePartFinder(self._backend)

    @cached_property
    def joiner(self) -> JoinerRunner:
        return JoinerRunner(store.JOINER_WEIGHTS, self._backend)

    def check_mode(self, mode: Mode) -> None:
        """Raise ModelError if the fusion network cannot find people in `mode`."""
        if mode not in self.fusion.modes:
            raise ModelError(
                f"This model finds nobody in {mode.label} mode, because it was not trained on that "
                "input. Choose another mode, or leave out --model."
            )

    def _load_fusion(self, path: Path) -> FusionRunner:
        fusion = FusionRunner(path, self._backend)
        if is_openpose(path):
            self._notices.append(OPENPOSE_LICENCE)
        if not fusion.metadata.reads_depth and fusion.metadata.strategy is not Strategy.RGB:
            self._remarks.append("depth branch untrained")
            self._notices.append(
                "This model's depth branch is untrained. It finds people in colour alone, and "
                "depth only refines their poses and gives their distances."
            )
        return fusion

    def _load_refiner(self, choice: RefinerName | Path) -> tuple[Refiner | None, Path | None]:
        if choice is RefinerName.NONE:
            self._remarks.append("no refiner")
            return None, None
        if choice is RefinerName.MEDIAPIPE:
            try:
                return PoseLandmarker(self._backend), DOWNLOADS[choice].path()
            except (ModelError, OSError) as error:
                self._notices.append(f"Running with the small refiner alone. {error}")
                return self._load_refiner(RefinerName.SMALL)
        if isinstance(choice, Path):
            path = choice
        else:
            path = (
                store.REFINER_WEIGHTS if choice is RefinerName.SMALL else DOWNLOADS[choice].path()
            )
        if path.suffix.lower() == ".onnx":
            return load_onnx_refiner(path, self._backend), path
        with store.expecting("refiner", path):
            is_ssgcn = "size" not in store.read_settings(path)
        return (load_ssgcn_refiner if is_ssgcn else RgbdRefiner)(path, self._backend), path
