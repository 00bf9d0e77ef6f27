"""Where each token lies when several resolutions of one batch share a matrix."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class Layout:
    """Rows go by resolution, then image, then place."""

    batch: int
    grids: tuple[int, ...]
    """Tokens a side, at each resolution."""
    shifted_waves: Tensor
    """(9, places, width): the sine-cosine grids, as each tap of a 3×3 kernel sees them."""
    cell_of_tap: Tensor
    """Where each tap of the transposed convolution lands; past the last cell if off the edge."""
    taps_by_cell: Tensor
    first_tap: Tensor
    """Where each cell's run starts in `taps_by_cell`."""

    def pictures(self, rows: Tensor, zoom: int = 1) -> Iterator[Tensor]:
        """A (batch, side, side, channels) view of each resolution. Cells have a `zoom` of 2."""
        sides = [zoom * grid for grid in self.grids]
        levels = rows.split_with_sizes([self.batch * side * side for side in sides])
        for side, level in zip(sides, levels, strict=True):
            yield level.view(self.batch, side, side, -1)


@cache
def layout_of(batch: int, grids: tuple[int, ...], width: int, device: torch.device) -> Layout:
    counts = [4 * batch * grid * grid for grid in grids]
    off_edge = sum(counts)
    landings, waves = [], []
    for grid, cells in zip(grids, torch.arange(off_edge).split(counts), strict=True):
        padded = F.pad(cells.view(batch, 2 * grid, 2 * grid), (1, 1, 1, 1), value=off_edge)
        landings.append(padded.unfold(1, 4, 2).unfold(2, 4, 2).flatten())
        waves.append(F.unfold(sine_cosine_grid(grid, width), 3, padding=1).view(width, 9, -1))
    cell_of_tap = torch.cat(landings)
    cells, taps = cell_of_tap.sort(stable=True)
    first_tap = torch.searchsorted(cells, torch.arange(off_edge))
    shifted = torch.cat(waves, 2).permute(1, 2, 0).contiguous()
    tensors = (shifted, cell_of_tap, taps[cells < off_edge], first_tap)
    return Layout(batch, grids, *(tensor.to(device) for tensor in tensors))


def sine_cosine_grid(grid: int, width: int) -> Tensor:
    """(1, width, grid, grid). Coordinates span 2π whatever the grid, so places keep their code."""
    quarter = width // 4
    coordinates = (torch.arange(grid) + 0.5) * (2 * math.pi / grid)
    phases = coordinates / 10_000 ** (torch.arange(quarter)[:, None] / quarter)
    waves = torch.cat([phases.sin(), phases.cos()])
    return torch.cat(torch.broadcast_tensors(waves[:, :, None], waves[:, None, :]))[None]
