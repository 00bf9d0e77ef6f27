"""A small ViTPose: a vision transformer that predicts heatmaps at any resolution.

The weights are one flat vector, so that an optimiser step, an average and a fork are each a few
operations. The tokens of all resolutions pass through every token-wise layer as one matrix.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

PATCH, WIDTH, HEADS, HIDDEN, BLOCKS, CHANNELS = 8, 64, 4, 128, 3, 48
_GROUPS = 4
_TAPS = 16
"""The size of the transposed convolution's 4×4 kernel."""


@dataclass(frozen=True)
class _Slot:
    """One weight tensor's place in the vector."""

    shape: tuple[int, ...]
    depth: int
    """Layers between it and the head, for layer-wise rate decay."""
    centre: float = 0.0
    spread: float = 0.0
    """It starts uniform within this distance of `centre`."""


def _slots(keypoints: int) -> dict[str, _Slot]:
    """In the vector's order, which ends with the final layer."""
    slots = {}

    def affine(name: str, depth: int, *shape: int) -> None:
        spread = 1 / math.sqrt(math.prod(shape[1:]))
        slots[f"{name}.weight"] = _Slot(shape, depth, spread=spread)
        slots[f"{name}.bias"] = _Slot(shape[:1], depth, spread=spread)

    def norm(name: str, depth: int, width: int) -> None:
        slots[f"{name}.weight"] = _Slot((width,), depth, centre=1.0)
        slots[f"{name}.bias"] = _Slot((width,), depth)

    affine("embed", BLOCKS + 1, WIDTH, PATCH * PATCH)
    affine("position", BLOCKS + 1, WIDTH, 1, 3, 3)
    for block in range(BLOCKS):
        depth = BLOCKS - block
        norm(f"blocks.{block}.norm1", depth, WIDTH)
        affine(f"blocks.{block}.qkv", depth, 3 * WIDTH, WIDTH)
        affine(f"blocks.{block}.local", depth, WIDTH, 1, 3, 3)
        affine(f"blocks.{block}.project", depth, WIDTH, WIDTH)
        norm(f"blocks.{block}.norm2", depth, WIDTH)
        affine(f"blocks.{block}.expand", depth, HIDDEN, WIDTH)
        affine(f"blocks.{block}.contract", depth, WIDTH, HIDDEN)
    norm("norm", 0, WIDTH)
    slots["deconv.weight"] = _Slot((_TAPS * CHANNELS, WIDTH), 0, spread=(_TAPS * CHANNELS) ** -0.5)
    norm("group_norm", 0, CHANNELS)
    slots["final.weight"] = _Slot((keypoints, CHANNELS), 0, spread=0.001 * math.sqrt(3))
    slots["final.bias"] = _Slot((keypoints,), 0)
    return slots


class Network:
    """The architecture. It holds no weights."""

    def __init__(self, keypoints: int) -> None:
        self._slots = _slots(keypoints)
        self._sizes = [math.prod(slot.shape) for slot in self._slots.values()]
        self.size = sum(self._sizes)
        self.backbone = slice(0, self.size - keypoints * (CHANNELS + 1))
        self.final = slice(self.backbone.stop, self.size)

    def initial_weights(self, rng: np.random.Generator) -> Tensor:
        noise = torch.from_numpy(rng.uniform(-1, 1, self.size))
        return (self.per_weight("centre") + self.per_weight("spread") * noise).float()

    def per_weight(self, attribute: str) -> Tensor:
        values = [getattr(slot, attribute) for slot in self._slots.values()]
        return torch.from_numpy(np.repeat(values, self._sizes))

    def named(self, weights: Tensor, *, frozen_backbone: bool = False) -> dict[str, Tensor]:
        """Views of the vector. No gradient is computed for a frozen backbone."""
        views = {}
        for (name, slot), part in zip(self._slots.items(), weights.split(self._sizes), strict=True):
            view = part.view(slot.shape) if len(slot.shape) > 1 else part
            frozen = frozen_backbone and not name.startswith("final.")
            views[name] = view.detach() if frozen else view
        return views


def features(named: dict[str, Tensor], pyramid: Sequence[Tensor]) -> list[Tensor]:
    """The backbone's output for the same images at several resolutions."""
    batch = len(pyramid[0])
    grids = tuple(images.shape[-1] // PATCH for images in pyramid)
    layout = _layout(batch, grids, pyramid[0].device)

    def layer(name: str) -> tuple[Tensor, Tensor]:
        return named[f"{name}.weight"], named[f"{name}.bias"]

    def normed(tokens: Tensor, name: str) -> Tensor:
        return F.layer_norm(tokens, (WIDTH,), *layer(name))

    patches = torch.cat([_patches(images) for images in pyramid])
    tokens = F.linear((patches - 0.2) / 0.2, *layer("embed"))
    tokens = tokens + _positions(layout, batch, *layer("position"))
    for block in (f"blocks.{index}" for index in range(BLOCKS)):
        qkv = F.linear(normed(tokens, f"{block}.norm1"), *layer(f"{block}.qkv"))
        mixed = [
            _attend(level.view(batch, grid * grid, -1), grid, *layer(f"{block}.local"))
            for grid, level in zip(grids, qkv.split(layout.tokens), strict=True)
        ]
        tokens = tokens + F.linear(torch.cat(mixed), *layer(f"{block}.project"))
        hidden = F.gelu(F.linear(normed(tokens, f"{block}.norm2"), *layer(f"{block}.expand")))
        tokens = tokens + F.linear(hidden, *layer(f"{block}.contract"))

    taps = F.linear(normed(tokens, "norm"), named["deconv.weight"]).view(-1, CHANNELS)
    cells = _OverlapAdd.apply(taps, layout).split([4 * count for count in layout.tokens])
    maps = (level.view(batch, -1, CHANNELS).mT.contiguous() for level in cells)
    return [F.group_norm(level, _GROUPS, *layer("group_norm")).relu_().mT for level in maps]


def heatmaps(named: dict[str, Tensor], maps: Tensor) -> Tensor:
    """The final layer."""
    weight = named["final.weight"].expand(len(maps), -1, -1)
    return torch.baddbmm(named["final.bias"][:, None], weight, maps.mT).mT


def _patches(images: Tensor) -> Tensor:
    return images.unfold(1, PATCH, PATCH).unfold(2, PATCH, PATCH).reshape(-1, PATCH * PATCH)


def _positions(layout: _Layout, batch: int, weight: Tensor, bias: Tensor) -> Tensor:
    """A depthwise convolution of a constant grid is a weighted sum of its nine shifts."""
    embedded = (layout.shifted_waves * weight.view(WIDTH, 9).T.contiguous()[:, None]).sum(0) + bias
    levels = embedded.split([count // batch for count in layout.tokens])
    return torch.cat([level.repeat(batch, 1) for level in levels])


def _attend(qkv: Tensor, grid: int, weight: Tensor, bias: Tensor) -> Tensor:
    """Self-attention within each image, plus a depthwise convolution of the values."""
    batch, count, _ = qkv.shape
    queries, keys, values = qkv.split(WIDTH, dim=2)
    q, k, v = (
        part.view(batch, count, HEADS, -1).transpose(1, 2).reshape(batch * HEADS, count, -1)
        for part in (queries, keys, values)
    )
    attention = torch.bmm(q * (WIDTH // HEADS) ** -0.5, k.mT).softmax(2)
    attended = torch.bmm(attention, v).view(batch, HEADS, count, -1).transpose(1, 2)
    picture = values.contiguous().view(batch, grid, grid, WIDTH).permute(0, 3, 1, 2)
    local = F.conv2d(picture, weight, bias, padding=1, groups=WIDTH).permute(0, 2, 3, 1)
    return (local.reshape(attended.shape) + attended).reshape(-1, WIDTH)


@dataclass(frozen=True)
class _Layout:
    """What depends only on the batch size and the resolutions."""

    tokens: list[int]
    """How many rows of the token matrix each resolution has."""
    shifted_waves: Tensor
    """(9, positions, WIDTH): the sine-cosine grids, as each tap of a 3×3 kernel sees them."""
    cell_of_tap: Tensor
    """Where each tap of the transposed convolution lands; past the last cell if off the edge."""
    taps_by_cell: Tensor
    first_tap: Tensor


@cache
def _layout(batch: int, grids: tuple[int, ...], device: torch.device) -> _Layout:
    tokens = [batch * grid * grid for grid in grids]
    off_edge = 4 * sum(tokens)
    landings, waves = [], []
    for grid, cells in zip(
        grids, torch.arange(off_edge).split([4 * n for n in tokens]), strict=True
    ):
        padded = F.pad(cells.view(batch, 2 * grid, 2 * grid), (1, 1, 1, 1), value=off_edge)
        landings.append(padded.unfold(1, 4, 2).unfold(2, 4, 2).flatten())
        waves.append(F.unfold(sine_cosine_grid(grid), 3, padding=1).view(WIDTH, 9, -1))
    cell_of_tap = torch.cat(landings)
    cells, taps = cell_of_tap.sort(stable=True)
    first_tap = torch.searchsorted(cells, torch.arange(off_edge))
    shifted = torch.cat(waves, 2).permute(1, 2, 0).contiguous()
    tensors = (shifted, cell_of_tap, taps[cells < off_edge], first_tap)
    return _Layout(tokens, *(tensor.to(device) for tensor in tensors))


def sine_cosine_grid(grid: int) -> Tensor:
    """(1, WIDTH, grid, grid). Coordinates span 2π whatever the grid, so places keep their code."""
    quarter = WIDTH // 4
    coordinates = (torch.arange(grid) + 0.5) * (2 * math.pi / grid)
    phases = coordinates / 10_000 ** (torch.arange(quarter)[:, None] / quarter)
    waves = torch.cat([phases.sin(), phases.cos()])
    return torch.cat(torch.broadcast_tensors(waves[:, :, None], waves[:, None, :]))[None]


class _OverlapAdd(torch.autograd.Function):
    """Sums the taps that land on each cell: with a matrix product, a transposed convolution.

    Both directions only gather rows, which is quick, and reproducible on a GPU.
    """

    @staticmethod
    def forward(ctx: Any, taps: Tensor, layout: _Layout) -> Tensor:
        ctx.layout = layout
        return F.embedding_bag(layout.taps_by_cell, taps.detach(), layout.first_tap, mode="sum")

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return F.pad(gradients[0], (0, 0, 0, 1)).index_select(0, ctx.layout.cell_of_tap), None
