import pytest
import torch

from kinpose.models.errors import ModelError
from kinpose.models.fusion.loading import read_facts
from kinpose.models.fusion.network import FusionNetwork
from kinpose.models.fusion.settings import Backbone, Preset, Strategy
from kinpose.models.store import LIFTER_WEIGHTS, load_weights, save_weights


@pytest.mark.parametrize(
    ("stages", "depth_stages", "fusion"),
    [(2, 1, "progressive"), (4, 2, "progressive"), (2, 0, "early"), (3, 0, "late")],
)
def test_a_mixed_batch_gives_what_each_mode_gives_alone(stages, depth_stages, fusion):
    torch.manual_seed(0)
    network = FusionNetwork(16, stages, depth_stages, fusion=fusion)
    colour, depth = torch.randn(2, 3, 64, 64), torch.randn(2, 4, 64, 64)
    for _ in range(30):  # fresh normalisation statistics would flatten every output
        network(colour, depth, batch=3)
    mixed = network.eval()(colour, depth, batch=3)
    inputs = (colour[:1], None), (colour[1:], depth[:1]), (None, depth[1:])
    alone = torch.cat([network(*each).fields[-1] for each in inputs])
    assert (len(mixed.heatmaps), len(mixed.depth_heatmaps)) == (stages, depth_stages)
    assert torch.allclose(mixed.fields[-1], alone, atol=1e-4)
    assert not torch.allclose(alone[0], alone[2], atol=1e-2)


@pytest.mark.parametrize(("fusion", "count"), [("progressive", 68_986_814), ("rgb", 52_311_446)])
def test_the_paper_preset_has_the_papers_size(fusion, count):
    with torch.device("meta"):
        network = FusionNetwork(**Preset.PAPER.settings, fusion=fusion)
    assert sum(parameter.numel() for parameter in network.parameters()) == count


@pytest.mark.parametrize("backbone", Backbone)
@pytest.mark.parametrize("fusion", Strategy)
def test_each_strategy_reads_its_own_inputs_and_trains_every_weight(backbone, fusion, tmp_path):
    torch.manual_seed(0)
    network = FusionNetwork(16, 4, 2, backbone, fusion)
    colour = torch.randn(2, 3, 64, 64, requires_grad=True)
    depth = torch.randn(2, network.family.depth_channels, 64, 64, requires_grad=True)
    stages = network(colour, depth, batch=2)
    (stages.fields[-1].square().sum() + stages.heatmaps[-1].square().sum()).backward()
    assert (colour.grad is not None, depth.grad is not None) == (fusion != "depth", fusion != "rgb")
    save_weights(network, tmp_path / "weights")
    facts = read_facts(tmp_path / "weights")
    assert (facts.reads_colour, facts.reads_depth) == (fusion != "depth", fusion != "rgb")
    assert all(parameter.grad is not None for parameter in network.parameters())


def test_weights_carry_their_settings(tmp_path):
    network = FusionNetwork(16, 3, 2)
    save_weights(network, tmp_path / "small.safetensors")
    loaded = load_weights(FusionNetwork, tmp_path / "small.safetensors")
    assert loaded.settings == network.settings
    assert torch.allclose(loaded.fuse_features.weight, network.fuse_features.weight, atol=1e-3)


def test_another_networks_weights_are_refused():
    with pytest.raises(ModelError, match="does not hold FusionNetwork weights"):
        load_weights(FusionNetwork, LIFTER_WEIGHTS)
