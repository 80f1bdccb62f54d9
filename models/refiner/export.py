"""The refiner as an inference backend compiles it."""

from torch import Tensor, nn

from kinpose.models.refiner.network import PoseRefiner


class ExportedRefiner(nn.Module):
    """Takes 8-bit colour, and leaves the heatmaps undecoded.

    A backend may run the whole graph in 16 bits, which would round keypoints to whole pixels.
    """

    def __init__(self, network: PoseRefiner) -> None:
        super().__init__()
        self.network = network

    def forward(self, colour: Tensor, depth: Tensor, prompt: Tensor) -> tuple[Tensor, ...]:
        """Return the logits of the heatmaps, joint scores, presence and quality.

        The arguments are those of `PoseRefiner.forward`, except that `colour` is uint8.
        """
        output = self.network(colour.float(), depth, prompt)
        return (
            output.heatmap_logits,
            output.score_logits,
            output.presence_logits,
            output.quality_logits,
        )
