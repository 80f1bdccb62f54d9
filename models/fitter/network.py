"""Reads the depth around each joint of a rough pose, and says where the joint's centre is."""

from torch import Tensor, nn

from kinpose.models.fitter.patches import PATCH_FEATURES, POSE_FEATURES
from kinpose.models.lifter.network import Jointwise, MobiusStack

_STEP_M = 0.2


class Fitter(nn.Module):
    def __init__(self, width: int = 96, blocks: int = 4, reader: int = 192) -> None:
        super().__init__()
        self.settings = {"width": width, "blocks": blocks, "reader": reader}
        self.reader = nn.Linear(PATCH_FEATURES, reader)
        self.patches = Jointwise(reader, width)
        self.pose = Jointwise(POSE_FEATURES, width)
        self.stack = MobiusStack(width, blocks, outputs=5)

    def forward(self, pose: Tensor, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each of the (n, joints): the step to its centre in metres,
        the logarithm of the error to expect after it, and the log-odds that depth measures it.
        """
        shapes = self.reader(patches).relu()
        nodes = self.pose(pose.transpose(0, 1)) + self.patches(shapes.transpose(0, 1))
        outputs = self.stack(nodes).float()
        return _STEP_M * outputs[..., :3], (outputs[..., 3] - 3).clamp(-6, 1), outputs[..., 4]
