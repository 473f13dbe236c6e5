"""The training loop."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import nn

from echoapp.progress import Progress, silent

Batch = TypeVar("Batch")


class Adam:
    """Adam with gradient clipping, on torch's list operations.

    `torch.optim` is avoided because building any optimizer imports the compiler, which takes over a second.
    """

    def __init__(self, network: nn.Module) -> None:
        self._weights: list[torch.Tensor] = list(network.parameters())
        self._mean = [torch.zeros_like(weight) for weight in self._weights]
        self._square = [torch.zeros_like(weight) for weight in self._weights]
        self._steps = 0

    def step(self, loss: torch.Tensor, rate: float, *, decay: float = 0.0) -> None:
        """Move the weights one step down `loss`."""
        gradients = list(torch.autograd.grad(loss, self._weights, materialize_grads=True))
        self._steps += 1
        with torch.no_grad():
            torch._foreach_div_(gradients, nn.utils.get_total_norm(gradients).clamp(min=1))
            torch._foreach_lerp_(self._mean, gradients, 0.1)
            torch._foreach_lerp_(self._square, torch._foreach_mul(gradients, gradients), 0.01)
            scale = torch._foreach_sqrt(self._square)
            torch._foreach_add_(scale, 1e-8)
            if decay:
                torch._foreach_mul_(self._weights, 1 - rate * decay)
            unbiased = rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
            torch._foreach_addcdiv_(self._weights, self._mean, scale, -unbiased)


class Learner(Generic[Batch]):
    """Successive single steps, which share an optimizer's state."""

    def __init__(self, network: nn.Module, batch_loss: Callable[[Batch], torch.Tensor], rate: float) -> None:
        self._network, self._batch_loss, self._rate, self._optimizer = network, batch_loss, rate, Adam(network)

    def update(self, examples: Batch, *, rate: float) -> float:
        """Step at a share `rate` of the usual pace. Returns ‖θ_t − θ_t−1‖ / ‖θ‖."""
        before = self._weights()
        self._optimizer.step(self._batch_loss(examples), self._rate * rate)
        return float((self._weights() - before).norm() / before.norm())

    def _weights(self) -> torch.Tensor:
        return torch.cat([weight.detach().flatten() for weight in self._network.parameters()])


def train(
    network: nn.Module,
    batch_loss: Callable[[], torch.Tensor],
    *,
    steps: int,
    rate: float,
    decay: float = 0.0,
    progress: Progress = silent,
) -> None:
    """Minimise `batch_loss`, at a rate that rises over the first twentieth of the steps and then falls to nothing."""
    optimizer, warm_up = Adam(network.train()), max(steps // 20, 1)
    for step in range(steps):
        progress(step / steps)
        optimizer.step(
            batch_loss(), rate * min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1)), decay=decay
        )
    network.eval()
