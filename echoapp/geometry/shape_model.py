"""The point distribution model: s = mean + Φ b."""

from dataclasses import dataclass

import numpy as np

LIMIT_SD = 5.0
"""No weight strays further than this many standard deviations."""


@dataclass(frozen=True, eq=False)
class Basis:
    modes: np.ndarray
    """Φ, as `(modes, points, dimensions)`, orthonormal and by falling variance."""
    sd: np.ndarray
    """Each mode's standard deviation, √λ."""

    def __len__(self) -> int:
        return len(self.sd)

    def displacement(self, weights: np.ndarray) -> np.ndarray:
        """Φ b, for the weights of the first so many modes."""
        return np.tensordot(weights.astype(self.modes.dtype), self.modes[: len(weights)], 1)

    def project(self, deviations: np.ndarray) -> np.ndarray:
        """The weights that best give deviations `(..., points, dimensions)` from the mean."""
        return np.tensordot(deviations, self.modes, ((-2, -1), (1, 2)))

    def limited(self, weights: np.ndarray) -> np.ndarray:
        limit = LIMIT_SD * self.sd[: len(weights)]
        return weights.clip(-limit, limit)


def principal_modes(deviations: np.ndarray, most: int) -> Basis:
    """PCA of shapes' deviations `(shapes, points, dimensions)` from the mean, through their Gram matrix."""
    flat = deviations.reshape(len(deviations), -1).astype(float)
    values, vectors = (array[..., ::-1] for array in np.linalg.eigh(flat @ flat.T))
    count = min(most, int((values > 1e-9 * max(values[0], 1)).sum()))
    modes = (vectors[:, :count] / np.sqrt(values[:count])).T @ flat
    return Basis(
        modes.reshape(count, *deviations.shape[1:]).astype(np.float32), np.sqrt(values[:count] / max(len(flat) - 1, 1))
    )
