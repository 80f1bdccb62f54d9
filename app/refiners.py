"""The networks that the user names, their default refiner, and the self-test that precedes it."""

from itertools import islice
from pathlib import Path

from platformdirs import user_config_path

from kinpose.app.errors import AppError
from kinpose.app.files import whole_or_absent
from kinpose.inference.config import (
    DEFAULT_REFINERS,
    DetectorParameters,
    Device,
    Mode,
    ModelConfig,
    RefinerName,
)
from kinpose.models.downloads import DOWNLOADS, OPENPOSE, models_folder
from kinpose.models.fusion.settings import Preset

SELECTABLE_REFINERS = [name for name in RefinerName if name is not RefinerName.NONE]
_TEST_FRAMES = 0, 30, 6  # of the demo, in which both people are in full view
_LEAST_AGREEING = 0.8
_AGREEMENT = 0.15  # torso lengths


def _choice_file() -> Path:
    return user_config_path("kinpose") / "refiner"


def has_chosen() -> bool:
    return _choice_file().exists()


def default_refiner() -> RefinerName:
    """One that was removed since it was chosen is not downloaded again unasked."""
    name = _choice_file().read_text("latin-1").strip() if has_chosen() else ""
    is_removed = name in DOWNLOADS and not DOWNLOADS[name].is_present(models_folder())
    is_usable = name in SELECTABLE_REFINERS and not is_removed
    return RefinerName(name) if is_usable else RefinerName.AUTO


def make_settings(model: str, refiner: str | None, device: Device, stills: bool) -> ModelConfig:
    return ModelConfig(parse_model(model), parse_refiner(refiner), device, stills)


def parse_refiner(name: str | None) -> RefinerName | Path:
    if name is None:
        return default_refiner()
    if name.lower() in list(RefinerName):
        return RefinerName(name.lower())
    if not Path(name).is_file():
        raise AppError(f"The refiner {name} is not a file. Name one, or {', '.join(RefinerName)}.")
    return Path(name).absolute()


def parse_model(name: str) -> Preset | Path:
    if name in list(Preset):
        return Preset(name)
    if not Path(name).is_file():
        raise AppError(
            f"The model {name} is not live, paper or a file. Name weights from `kinpose train`."
        )
    return Path(name).absolute()


def describe_loading(settings: ModelConfig) -> str:
    """What the user will be waiting for."""
    is_auto = settings.refiner is RefinerName.AUTO
    names: set[str] = {*DEFAULT_REFINERS.values()} if is_auto else {str(settings.refiner)}
    if settings.model is Preset.PAPER:
        names.add(OPENPOSE.name)
    required = [model for name, model in DOWNLOADS.items() if name in names]
    absent = [model for model in required if not model.is_present(models_folder())]
    sizes = [f"{each.name} ({each.megabytes} MB)" for each in absent]
    return f"Downloading {' and '.join(sizes)}" if absent else "Loading the networks"


def remember(name: RefinerName) -> None:
    _choice_file().parent.mkdir(parents=True, exist_ok=True)
    with whole_or_absent(_choice_file()) as partial:
        partial.write_text(name)


def adopt(name: RefinerName, device: Device) -> None:
    """Download a refiner, and make it the default if it agrees with the detector on the demo."""
    from kinpose.device.files.demo import DemoSource
    from kinpose.inference.detection.detector import decode_poses
    from kinpose.inference.model_bundle import ModelBundle
    from kinpose.inference.ops.pose_distance import compute_pose_distances
    from kinpose.inference.refinement.refiner import refine_poses

    if name in DOWNLOADS:
        DOWNLOADS[name].path()  # raises, where ModelBundle would fall back to another refiner
    models = ModelBundle(ModelConfig(refiner=name, device=device))
    refiner = models.colour_refiners.get(Mode.RGBD, models.refiner)
    assert refiner is not None
    distances = []
    for frame in islice(DemoSource().frames(), *_TEST_FRAMES):
        inputs = models.fusion.create_inputs(frame, Mode.RGBD)
        detections = decode_poses(models.fusion.predict_maps(inputs), inputs, DetectorParameters())
        refined = refine_poses(refiner, inputs, detections)
        distances += list(compute_pose_distances(detections, refined).diagonal())
    agreeing_count = sum(distance < _AGREEMENT for distance in distances)
    if not distances or agreeing_count < _LEAST_AGREEING * len(distances):
        raise AppError(
            f"{name} failed its self-test: it placed {agreeing_count} of {len(distances)} people "
            f"in the demo. The default stays {default_refiner()}. Please report this."
        )
    remember(name)
