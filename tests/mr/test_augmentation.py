import pytest
import torch
from torch.nn import functional

from echoapp.mr.training.augmentation import contracted

SIDE = 144


def warped(tissue, factor):
    grid = functional.affine_grid(torch.eye(2, 3)[None], [1, 1, SIDE, SIDE], align_corners=False)
    grid = contracted(grid, tissue == 1, torch.tensor([factor]))
    return functional.grid_sample(tissue, grid, mode="nearest", align_corners=False)


@pytest.mark.parametrize("factor", [0.5, 0.8, 1.4])
def test_a_contracted_ventricle_keeps_its_place_and_its_muscle(factor):
    rows, columns = torch.meshgrid(torch.arange(SIDE), torch.arange(SIDE), indexing="ij")
    radius = torch.hypot(rows - 60.0, columns - 85.0)
    before = torch.where(radius < 22, 1.0, 2.0 * (radius < 29))[None, None]
    after = warped(before, factor)
    assert (after == 1).sum() / (before == 1).sum() == pytest.approx(factor**2, rel=0.05)
    assert (after == 2).sum() / (before == 2).sum() == pytest.approx(1, abs=0.05)
    assert (after[0, 0] == 1).nonzero().float().mean(dim=0).tolist() == pytest.approx([60, 85], abs=0.3)


def test_a_slice_with_no_cavity_is_not_contracted():
    wall = 2.0 * (torch.rand((1, 1, SIDE, SIDE), generator=torch.Generator().manual_seed(0)) > 0.5)
    assert torch.equal(warped(wall, 0.5), wall)
