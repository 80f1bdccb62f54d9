"""The fusion network's own maps over the image, for one joint and one stage."""

import cv2
import numpy as np
from PySide6.QtWidgets import QComboBox, QGridLayout, QVBoxLayout, QWidget

from kinpose.app.engine.estimator import Result
from kinpose.app.gui.views.image_view import ImageView
from kinpose.app.gui.widgets import row, tipped
from kinpose.inference.detection.stage_maps import StageMaps
from kinpose.inference.results import Poses
from kinpose.models.skeleton import JOINTS

_WIDEST = 448
_TITLES = {
    "colour": "Colour confidence", "depth": "Depth confidence",
    "fused": "Fused confidence", "fields": "Part affinity fields",
}  # fmt: skip


class MapView(ImageView):
    absence = "None in this mode, or at this stage"

    def __init__(self, kind: str, joint: QComboBox, stage: QComboBox) -> None:
        super().__init__()
        self._kind, self._joint, self._stage = kind, joint, stage

    @property
    def caption(self) -> str:
        return _TITLES[self._kind]

    def poses(self, result: Result) -> Poses | None:
        return None

    def picture(self, result: Result, size: tuple[int, int]) -> np.ndarray | None:
        overlay = self._overlay(result.inspection) if result.inspection else None
        if overlay is None:
            return None
        size = min(size[0], _WIDEST), max(size[1] * min(size[0], _WIDEST) // size[0], 1)
        overlay, colour = (
            cv2.resize(overlay, size, interpolation=cv2.INTER_CUBIC),
            result.frame.colour,
        )
        if colour is None:
            return overlay
        grey = cv2.cvtColor(cv2.resize(colour, size), cv2.COLOR_BGR2GRAY)
        return cv2.addWeighted(overlay, 1, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), 0.35, 0)

    def _overlay(self, maps: StageMaps) -> np.ndarray | None:
        joint, stage = self._joint.currentData(), self._stage.currentIndex()
        if self._kind == "fields":
            field = maps.get_field(stage, joint)
            return None if field is None else _by_direction(field)
        heat = maps.get_heatmap(self._kind, stage, joint)
        return None if heat is None else cv2.applyColorMap(_levels(heat), cv2.COLORMAP_INFERNO)


def _by_direction(field: np.ndarray) -> np.ndarray:
    """Hue for the direction, and brightness for the strength."""
    strength, turn = np.hypot(*field), np.arctan2(field[1], field[0]) / (2 * np.pi) % 1
    hsv = np.dstack([_levels(turn), _levels(np.ones_like(turn)), _levels(strength)])
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL)


def _levels(shares: np.ndarray) -> np.ndarray:
    return (255 * shares.clip(0, 1)).astype(np.uint8)


class Inspector(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.joint = tipped(QComboBox(), "The joint whose maps are shown, with its limbs' fields")
        self.stage = tipped(QComboBox(), "Each stage refines the maps of the one before")
        self.joint.addItem("All joints", None)
        for number, name in enumerate(JOINTS[:-1]):
            self.joint.addItem(name.replace("_", " ").capitalize(), number)
        self.stage.addItem("Stage 1")
        self.maps = {kind: MapView(kind, self.joint, self.stage) for kind in _TITLES}
        grid, layout = QGridLayout(), QVBoxLayout(self)
        grid.setSpacing(2)
        for number, view in enumerate(self.maps.values()):
            grid.addWidget(view, *divmod(number, 2))
            for choice in (self.joint, self.stage):
                choice.currentIndexChanged.connect(lambda _, view=view: view.update())
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(row(self.joint, self.stage, None, margins=(4, 3)))
        layout.addLayout(grid, stretch=1)

    def show_result(self, result: Result | None) -> None:
        for stage in range(
            self.stage.count(), result.inspection.stage_count if result and result.inspection else 0
        ):
            self.stage.addItem(f"Stage {stage + 1}")
            self.stage.setCurrentIndex(stage)
        for view in self.maps.values():
            view.show_result(result)
