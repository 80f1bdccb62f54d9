"""The fusion network's maps at every stage, for the inspector."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kinpose.models.fusion.layout import Layout
from kinpose.models.fusion.settings import Strategy

if TYPE_CHECKING:
    from kinpose.models.fusion.loading import Facts


@dataclass(frozen=True, slots=True)
class StageMaps:
    """Each kind of map by stage; None where the stage or the mode has none."""

    layout: Layout
    colour: list[np.ndarray | None]  # (joints, rows, columns), from colour alone
    depth: list[np.ndarray | None]  # from the depth branch
    fused: list[np.ndarray | None]  # from the stages that read both
    fields: list[np.ndarray | None]  # (2 × limbs, rows, columns)

    @classmethod
    def from_outputs(
        cls,
        metadata: Facts,
        fields: np.ndarray,
        heatmaps: np.ndarray,
        depth_heatmaps: np.ndarray | None = None,
    ) -> StageMaps:
        """Arrange the outputs of `EveryStage`. A branch that has ended repeats its last maps."""
        stage_count = metadata.stages
        absent = [None] * (stage_count - len(fields))  # without colour, the first stage has none
        colour: list[np.ndarray | None] = [None] * stage_count
        fused = [*absent, *heatmaps]
        if metadata.strategy is Strategy.PROGRESSIVE:
            colour = fused[:1] * stage_count
            fused[0] = None
        depth = [None] if depth_heatmaps is None else list(depth_heatmaps)
        depth += depth[-1:] * stage_count
        return cls(metadata.inputs.layout, colour, [*depth], fused, [*absent, *fields])

    @property
    def stage_count(self) -> int:
        return len(self.fields)

    def get_heatmap(self, kind: str, stage: int, joint: int | None) -> np.ndarray | None:
        """Return (rows, columns) of `joint`, or the maximum of all; `kind` names an attribute."""
        maps = getattr(self, kind)[stage]
        if maps is None or (joint or 0) >= self.layout.joint_count:
            return None
        return maps[: self.layout.joint_count].max(axis=0) if joint is None else maps[joint]

    def get_field(self, stage: int, joint: int | None) -> np.ndarray | None:
        """Return (2, rows, columns): at each cell, the strongest limb at `joint`, or of all."""
        fields = self.fields[stage]
        is_selected = (self.layout.limbs == joint).any(axis=1) | (joint is None)
        if fields is None or not is_selected.any():
            return None
        selected = fields.reshape(-1, 2, *fields.shape[1:])[is_selected]
        strongest = np.square(selected).sum(axis=1).argmax(axis=0)
        return np.take_along_axis(selected, strongest[None, None], axis=0)[0]
