"""Poses from Python: `read` a recording, or run an `Estimator` on your own frames."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kinpose.app.api import Estimator, read
    from kinpose.app.export.arrays import PoseArrays
    from kinpose.device.camera import Camera
    from kinpose.inference.kinematics.joint_angles import compute_joint_angles as joint_angles
    from kinpose.models.wholebody.points import ROW_NAMES as JOINTS

__all__ = ["JOINTS", "Camera", "Estimator", "PoseArrays", "joint_angles", "read"]

# Resolved on first use, because `kinpose --help` and the driver process also import this module.
_EXPORTS = {
    "JOINTS": "kinpose.models.wholebody.points:ROW_NAMES",
    "Camera": "kinpose.device.camera:Camera",
    "Estimator": "kinpose.app.api:Estimator",
    "PoseArrays": "kinpose.app.export.arrays:PoseArrays",
    "joint_angles": "kinpose.inference.kinematics.joint_angles:compute_joint_angles",
    "read": "kinpose.app.api:read",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(_EXPORTS[name])


def __dir__() -> list[str]:
    return __all__
