from copy import deepcopy

import torch
from torch import nn

from kinpose.training.optimisers import MuonAdamW


def test_batched_updates_equal_torchs_muon_and_adamw():
    torch.manual_seed(0)
    actual = nn.Sequential(nn.Linear(8, 24), nn.Linear(24, 24), nn.Linear(24, 24), nn.Linear(24, 6))
    expected = deepcopy(actual)
    initial = nn.utils.parameters_to_vector(actual.parameters())
    optimisers = [
        MuonAdamW(actual, 0.01, uses_muon=lambda name: name.endswith("weight")),
        torch.optim.Muon(
            [layer.weight for layer in expected], 0.01, 0.03, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW([layer.bias for layer in expected], 0.01, (0.9, 0.99), weight_decay=0),
    ]
    for _ in range(3):
        for first, second in zip(actual.parameters(), expected.parameters(), strict=True):
            first.grad = torch.randn_like(first)
            second.grad = first.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    actual_step, expected_step = (
        nn.utils.parameters_to_vector(network.parameters()) - initial
        for network in (actual, expected)
    )
    assert (actual_step - expected_step).norm() < 0.05 * expected_step.norm()  # torch uses bfloat16
