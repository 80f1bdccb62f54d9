"""kinpose train"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinpose.app.cli import options
from kinpose.app.cli.options import console
from kinpose.app.errors import AppError
from kinpose.app.refiners import parse_model
from kinpose.inference.config import Mode
from kinpose.models.fusion.settings import Backbone, Preset, Strategy
from kinpose.models.lifter.settings import Encoding
from kinpose.models.refiner.config import RefinerSize
from kinpose.models.wholebody.settings import Ablation, Trunk

_SHAPE = "The shape of a new network"
_DEFAULT_STEPS = 10_000
_UNLIMITED_STEPS = 10**9


class Network(StrEnum):
    FUSION = "fusion"
    REFINER = "refiner"
    LIFTER = "lifter"
    FITTER = "fitter"
    JOINER = "joiner"
    SSGCN = "ssgcn"


_SHAPE_OPTIONS = {
    Network.FUSION: {"backbone", "width", "stages", "depth_stages", "fusion"},
    Network.REFINER: {"size"},
    Network.LIFTER: {"width", "encoding"},
    Network.FITTER: {"width"},
    Network.JOINER: {"width"},
    Network.SSGCN: {"width", "trunk", "ablation"},
}


def train(
    network: Annotated[Network, Argument(help="Which network.")],
    data: Annotated[list[str], Argument(metavar="DATA...", help=options.DATA_HELP)],
    output: Annotated[
        Path, Option("--output", "-o", help="The run's folder. The same command resumes it.")
    ],
    steps: Annotated[
        int | None,
        Option(min=1, help="Batches for each process.", show_default="10000, without --minutes"),
    ] = None,
    minutes: Annotated[
        float | None, Option(min=0.01, help="Fit the schedule into this much training time.")
    ] = None,
    start_from: Annotated[
        str | None,
        Option(
            "--from",
            metavar="MODEL",
            help="Initial weights: live (the shipped ones), paper or a file.",
            show_default="a new network",
        ),
    ] = None,
    teacher: Annotated[
        str | None,
        Option(metavar="MODEL", help="A refiner to distil on photographs: live or a file."),
    ] = None,
    learning_rate: Annotated[
        float | None, Option(min=1e-9, help="At its peak.", show_default="what suits the network")
    ] = None,
    decay_share: Annotated[
        float, Option(min=0, max=1, help="Fraction of the run over which the rate falls to zero.")
    ] = 0.6,
    crop: Annotated[
        tuple[int, int], Option(metavar="W H", help="Size of the fusion network's samples.")
    ] = (160, 192),
    batch: Annotated[int, Option(min=2, help="Batch size of fusion, refiner and ssgcn.")] = 20,
    mode: Annotated[
        Mode | None, Option(help="Train only this mode.", show_default="all that the data allow")
    ] = None,
    processes: options.ProcessesOption = 1,
    machines: options.MachinesOption = 1,
    workers: Annotated[
        int | None,
        Option(
            min=0, help="Processes that make samples for each.", show_default="some, with a GPU"
        ),
    ] = None,
    seed: options.SeedOption = 0,
    backbone: Annotated[Backbone | None, Option(rich_help_panel=_SHAPE)] = None,
    width: Annotated[int | None, Option(min=8, rich_help_panel=_SHAPE)] = None,
    stages: Annotated[int | None, Option(min=1, help="T.", rich_help_panel=_SHAPE)] = None,
    depth_stages: Annotated[int | None, Option(min=1, help="R.", rich_help_panel=_SHAPE)] = None,
    fusion: Annotated[Strategy | None, Option(rich_help_panel=_SHAPE)] = None,
    size: Annotated[
        RefinerSize | None, Option(help="The refiner's.", rich_help_panel=_SHAPE)
    ] = None,
    encoding: Annotated[
        Encoding | None, Option(help="The lifter's.", rich_help_panel=_SHAPE)
    ] = None,
    trunk: Annotated[Trunk | None, Option(help="SSGCN's backbone.", rich_help_panel=_SHAPE)] = None,
    ablation: Annotated[Ablation | None, Option(help="SSGCN's.", rich_help_panel=_SHAPE)] = None,
) -> None:
    """Train one of the shipped networks, or SSGCN as it was published."""
    options.require_training()
    if any(side < 64 or side % 32 for side in crop):
        raise AppError("--crop takes two multiples of 32, from 64 up, such as 160 192.")
    if teacher and network is not Network.REFINER:
        raise AppError(f"The {network} network has no --teacher. Leave it out.")
    if network not in (Network.FUSION, Network.REFINER) and len(data) > 1:
        raise AppError(f"The {network} learns from one DATA. Name only one.")
    shape = {
        "backbone": backbone, "width": width, "stages": stages,
        "depth_stages": depth_stages, "fusion": fusion, "encoding": encoding,
        "trunk": trunk, "ablation": ablation, "size": size,
    }  # fmt: skip
    changes = {name: value for name, value in shape.items() if value is not None}
    if foreign := sorted(changes.keys() - _SHAPE_OPTIONS[network]):
        raise AppError(
            f"The {network} network has no --{foreign[0].replace('_', '-')}. Leave it out."
        )

    from kinpose.app.cli.data import open_corpus, open_data, open_whole_bodies
    from kinpose.training.fitter.task import train_fitter
    from kinpose.training.fusion.task import train_fusion
    from kinpose.training.lifter.task import train_lifter
    from kinpose.training.refiner.task import train_refiner
    from kinpose.training.trainer import TrainingConfig
    from kinpose.training.wholebody.joiner import train_joiner
    from kinpose.training.wholebody.ssgcn import train_ssgcn

    config = TrainingConfig(
        output_directory=output,
        steps=steps or (_UNLIMITED_STEPS if minutes else _DEFAULT_STEPS),
        minutes=minutes,
        learning_rate=learning_rate,
        decay_fraction=decay_share,
        seed=seed,
        processes=processes,
        machines=machines,
        workers=workers,
        start_from=_resolve_weights(network, start_from) if start_from else None,
    )
    modes = [mode] if mode else list(Mode)
    match network:
        case Network.FUSION:
            train_fusion(
                config,
                list(map(open_data, data)),
                crop_size=crop,
                architecture=changes,
                modes=modes,
                batch_size=batch,
            )
        case Network.REFINER:
            teacher_path = _resolve_weights(network, teacher) if teacher else None
            train_refiner(
                config,
                list(map(open_data, data)),
                architecture=changes,
                modes=modes,
                batch_size=batch,
                teacher_path=teacher_path,
            )
        case Network.LIFTER:
            train_lifter(config, open_corpus(data[0]), changes)
        case Network.FITTER:
            train_fitter(config, open_corpus(data[0]), changes)
        case Network.JOINER:
            train_joiner(config, open_corpus(data[0]), changes)
        case Network.SSGCN:
            train_ssgcn(config, open_whole_bodies(data[0]), changes, batch)
    console.print(f"The weights are in {config.weights_path}.")


def _resolve_weights(network: Network, name: str) -> Path:
    """Return the file that `name` stands for: shipped weights of `network`, or a path."""
    from kinpose.models import store
    from kinpose.models.fusion.loading import OPENPOSE_LICENCE, is_openpose, weights_file

    shipped_weights = {
        Network.REFINER: store.REFINER_WEIGHTS,
        Network.LIFTER: store.LIFTER_WEIGHTS,
        Network.FITTER: store.FITTER_WEIGHTS,
        Network.JOINER: store.JOINER_WEIGHTS,
    }
    model = parse_model(name)
    if network in shipped_weights and model is Preset.LIVE:
        return shipped_weights[network]
    if network is not Network.FUSION and isinstance(model, Preset):
        raise AppError(
            f"There are no {model} weights for the {network}. Leave out --from, or name a file."
        )
    if is_openpose(path := weights_file(model)):
        console.print(OPENPOSE_LICENCE, style="yellow")
    return path
