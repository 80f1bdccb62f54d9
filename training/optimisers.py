"""The optimiser that the trainers share."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.03
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315
_NEWTON_SCHULZ_STEPS = 5
_ADAM_UPDATE_RMS = 0.2
_SHARED_GRAPH_MATRIX = re.compile(
    r"(stack\.hidden\.\d+|reader|head\.blocks\..*\.(own|neighbours))\.weight"
)


class MuonAdamW(torch.optim.AdamW):
    """Muon for hidden matrices, and AdamW for the other parameters.

    A step with a non-finite gradient is skipped. Unlike `torch.optim.Muon`, which launches about
    20 kernels for each matrix, this updates all matrices of one shape together.
    """

    def __init__(
        self,
        network: nn.Module,
        learning_rate: float,
        uses_muon: Callable[[str], bool],
        get_rate_factor: Callable[[str], float] = lambda name: 1.0,
    ) -> None:
        """Both callbacks receive the name of a parameter of `network`."""
        adam_groups: dict[float, list[Tensor]] = defaultdict(list)
        self._matrix_groups: dict[tuple[torch.Size, float], list[Tensor]] = defaultdict(list)
        for name, weight in network.named_parameters():
            if not weight.requires_grad:
                continue
            if uses_muon(name):
                self._matrix_groups[_view_matrix(weight).shape, get_rate_factor(name)] += [weight]
            else:
                adam_groups[get_rate_factor(name)].append(weight)
        self._momenta: dict[tuple[torch.Size, float], Tensor] = {}
        self._first_group_factor = next(iter(adam_groups))
        groups = [
            {"params": weights, "lr": factor * learning_rate}
            for factor, weights in adam_groups.items()
        ]
        super().__init__(groups, learning_rate, betas=(0.9, 0.99), weight_decay=0, fused=True)

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        groups = [*(group["params"] for group in self.param_groups), *self._matrix_groups.values()]
        gradients = [weight.grad for group in groups for weight in group if weight.grad is not None]
        is_finite = nn.utils.get_total_norm(gradients).isfinite()
        # The fused kernel reads these as it does from a GradScaler, so the host need not wait.
        self.grad_scale = None
        self.found_inf = (~is_finite).float()
        super().step()
        for key in self._matrix_groups:
            self._update_matrices(key, is_finite)
        return loss

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore Adam's moments, unless they were saved for other parameter groups."""
        with suppress(ValueError):
            super().load_state_dict(state_dict)

    @torch.no_grad()
    def _update_matrices(self, key: tuple[torch.Size, float], is_finite: Tensor) -> None:
        shape, factor = key
        weights = [weight for weight in self._matrix_groups[key] if weight.grad is not None]
        if not weights:
            return
        gradients = torch.stack([_view_matrix(weight.grad) for weight in weights])  # type: ignore[arg-type]
        gradients = torch.where(is_finite, gradients, 0)
        if key not in self._momenta:
            self._momenta[key] = torch.zeros_like(gradients)
        momenta = self._momenta[key].lerp_(gradients, 1 - _MOMENTUM)
        directions = _orthogonalise(gradients.lerp(momenta, _MOMENTUM))

        matrices = [_view_matrix(weight) for weight in weights]
        updates = torch.stack(matrices).mul_(_WEIGHT_DECAY)
        updates.add_(directions, alpha=_ADAM_UPDATE_RMS * max(shape) ** 0.5).mul_(is_finite)
        rate = self.param_groups[0]["lr"] * factor / self._first_group_factor
        torch._foreach_add_(matrices, updates.unbind(), alpha=-rate)
        for weight in weights:
            weight.grad = None


def _view_matrix(weight: Tensor) -> Tensor:
    """View a matrix, or a channels-last convolution kernel, as (outputs, inputs)."""
    return weight.permute(0, 2, 3, 1).view(len(weight), -1) if weight.ndim == 4 else weight


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Move the singular values of (n, rows, columns) matrices towards 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    if matrices.is_cuda:
        matrices = matrices.bfloat16()
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=a)
    return matrices


def create_graph_optimiser(network: nn.Module, learning_rate: float) -> MuonAdamW:
    """Apply Muon to the hidden matrices that all nodes of a graph network share."""
    return MuonAdamW(
        network, learning_rate, uses_muon=lambda name: bool(_SHARED_GRAPH_MATRIX.fullmatch(name))
    )
