"""Random changes to square slices and their labels, for training the tissue network."""

import torch
from torch.nn import functional

from echoapp.mr.structures import TISSUES


def _field(rng: torch.Generator, shape: tuple[int, int], knots: int, size: int) -> torch.Tensor:
    """Smooth random fields of about unit variance."""
    coarse = torch.randn((*shape, knots, knots), generator=rng, device=rng.device)
    return functional.interpolate(coarse, size, mode="bicubic", align_corners=True)


def cropped(
    pictures: torch.Tensor, tissue: torch.Tensor, size: int, contraction: float, rng: torch.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Turned, mirrored, zoomed, shifted and bent. `contraction` is the spread of the LV's log change in width."""
    normal, uniform = (draw((6, len(pictures)), generator=rng, device=rng.device) for draw in (torch.randn, torch.rand))
    cos, sin = (2 * torch.pi * uniform[0]).cos(), (2 * torch.pi * uniform[0]).sin()
    wide, high = (0.13 * normal[0] + 0.06 * normal[1:3]).exp() * (size / pictures.shape[-1])
    wide = wide * (uniform[1] - 0.5).sign()
    x, y = normal[3:5] * torch.where(uniform[2] < 0.85, 0.14, 0.4)
    axes = torch.stack([cos * wide, -sin * high, x, sin * wide, cos * high, y], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(axes, [len(axes), 1, size, size], align_corners=False)
    grid += (_field(rng, (len(axes), 2), 5, size) * (0.06 * uniform[3, :, None, None, None])).permute(0, 2, 3, 1)
    if contraction:
        factors = (contraction * (normal[5].clamp(-2, 2) - 0.5)).exp()  # small cavities are the hard ones
        grid = contracted(grid, tissue == TISSUES["lv"], factors)
    return (
        functional.grid_sample(pictures, grid, align_corners=False),
        functional.grid_sample(tissue, grid, mode="nearest", align_corners=False),
    )


def contracted(grid: torch.Tensor, cavities: torch.Tensor, factors: torch.Tensor) -> torch.Tensor:
    """The sampling grid that scales each cavity, while all around it keeps its area: the wall thickens as it would."""
    places = functional.affine_grid(torch.eye(2, 3, device=grid.device)[None], [1, *cavities.shape[1:]], False)
    inside = cavities[:, 0, ..., None]
    pixels = inside.sum(dim=(1, 2), keepdim=True)
    centres = (places * inside).sum(dim=(1, 2), keepdim=True) / pixels.clamp(min=1)
    old_radius_squared, areas = pixels * (2 / cavities.shape[-1]) ** 2 / torch.pi, factors.view(-1, 1, 1, 1) ** 2
    squared = (grid - centres).square().sum(dim=-1, keepdim=True) + 1e-9
    within = squared < areas * old_radius_squared
    stretch = torch.where(within, 1 / areas, 1 + old_radius_squared * (1 - areas) / squared)
    return centres + (grid - centres) * stretch.sqrt()


def augment_intensity(pictures: torch.Tensor, rng: torch.Generator) -> torch.Tensor:
    """Other sharpness, uneven gain, clipped highlights, other contrast and noise."""
    normal = torch.randn((6, len(pictures), 1, 1, 1), generator=rng, device=rng.device)
    detail = pictures - functional.avg_pool2d(pictures, 3, 1, 1)
    gain = (0.2 * normal[0] + 0.15 * _field(rng, (len(pictures), 1), 4, pictures.shape[-1])).exp()
    lit = ((pictures + (0.6 * normal[1]).clamp(min=-1) * detail) * gain).clamp(min=1e-4)
    lit = lit.minimum(1.3 + 0.25 * normal[2].clamp(min=-2)) ** (0.22 * normal[3]).exp()
    return lit + 0.02 * normal[4] * torch.randn(lit.shape, generator=rng, device=rng.device)
