"""A small ViTPose: a vision transformer that predicts heatmaps at any resolution.

The weights are one flat vector, so that an optimiser step, an average and a fork are each a few
operations. The tokens of all resolutions pass through every token-wise layer as one matrix.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from robustreviews._falsifiers.raf.layers import Affine, Pass
from robustreviews._falsifiers.raf.layout import layout_of
from robustreviews._falsifiers.raf.recipe import PATCH

_WIDTH, _HIDDEN, _BLOCKS, _CHANNELS = 64, 128, 3, 48


@dataclass(frozen=True)
class _Layer:
    shape: tuple[int, ...]
    depth: int
    """Stages between it and the head, for layer-wise rate decay."""
    spread: float | None = None
    """The weight starts uniform within this distance of 0, and the bias at 0."""
    biased: bool = True

    @property
    def sizes(self) -> tuple[int, int]:
        return math.prod(self.shape), self.shape[0] * self.biased

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """As PyTorch's stock modules start, unless a spread is given."""
        weights, biases = self.sizes
        if len(self.shape) == 1:
            return np.repeat([1.0, 0.0], self.sizes)
        if self.spread is None:
            return rng.uniform(-1, 1, weights + biases) / math.sqrt(weights / biases)
        return np.append(rng.uniform(-1, 1, weights) * self.spread, np.zeros(biases))


def _layers(keypoints: int) -> dict[str, _Layer]:
    """In the vector's order, which ends with the final layer."""
    depthwise, taps = (_WIDTH, 1, 3, 3), 16 * _CHANNELS
    block = {
        "norm1": (_WIDTH,),
        "qkv": (3 * _WIDTH, _WIDTH),
        "local": depthwise,
        "project": (_WIDTH, _WIDTH),
        "norm2": (_WIDTH,),
        "expand": (_HIDDEN, _WIDTH),
        "contract": (_WIDTH, _HIDDEN),
    }
    return {
        "embed": _Layer((_WIDTH, PATCH * PATCH), _BLOCKS + 1),
        "position": _Layer(depthwise, _BLOCKS + 1),
        **{
            f"blocks.{index}.{name}": _Layer(shape, _BLOCKS - index)
            for index in range(_BLOCKS)
            for name, shape in block.items()
        },
        "norm": _Layer((_WIDTH,), 0),
        "deconv": _Layer((taps, _WIDTH), 0, spread=taps**-0.5, biased=False),
        "group_norm": _Layer((_CHANNELS,), 0),
        "final": _Layer((keypoints, _CHANNELS), 0, spread=0.001 * math.sqrt(3)),
    }


class Network:
    """The architecture. It holds no weights."""

    def __init__(self, keypoints: int) -> None:
        self._layers = _layers(keypoints)
        self._sizes = [sum(layer.sizes) for layer in self._layers.values()]
        self.size = sum(self._sizes)
        self.backbone = slice(0, self.size - self._sizes[-1])
        self.final = slice(self.backbone.stop, self.size)

    def initial_weights(self, rng: np.random.Generator) -> Tensor:
        starts = [layer.start(rng) for layer in self._layers.values()]
        return torch.from_numpy(np.concatenate(starts)).float()

    def depths(self) -> Tensor:
        """Each weight's depth."""
        depths = [layer.depth for layer in self._layers.values()]
        return torch.from_numpy(np.repeat(depths, self._sizes))

    def named(self, vector: Tensor) -> dict[str, Affine]:
        """Each layer's views of the vector."""
        views = {}
        for (name, layer), part in zip(
            self._layers.items(), vector.split(self._sizes), strict=True
        ):
            weight, bias = part.split(list(layer.sizes))
            views[name] = Affine(weight.view(layer.shape), bias)
        return views


@dataclass(frozen=True)
class Prediction:
    """For each resolution, (images, cells, channels) tensors."""

    features: list[Tensor]
    """The backbone's output."""
    heatmaps: list[Tensor]
    trace: Pass


def predict(
    weights: Mapping[str, Affine],
    pyramid: Sequence[Tensor],
    gradients: Mapping[str, Affine] | None = None,
) -> Prediction:
    """Run the same images at several resolutions. `gradients` is for the trace's way back."""
    grids = tuple(images.shape[-1] // PATCH for images in pyramid)
    layout = layout_of(len(pyramid[0]), grids, _WIDTH, pyramid[0].device)
    main = Pass(weights, gradients or {}, layout)

    patches = torch.cat([_patches(images) for images in pyramid])
    x = main.add_positions("position", main.linear("embed", (patches - 0.2) / 0.2))
    for block in (f"blocks.{index}" for index in range(_BLOCKS)):
        side = main.branch()
        qkv = side.linear(f"{block}.qkv", side.layer_norm(f"{block}.norm1", x))
        x = main.join(x, side, side.linear(f"{block}.project", side.mix(f"{block}.local", qkv)))
        side = main.branch()
        hidden = side.linear(f"{block}.expand", side.layer_norm(f"{block}.norm2", x))
        x = main.join(x, side, side.linear(f"{block}.contract", side.gelu(hidden)))
    cells = main.overlap_add(main.linear("deconv", main.layer_norm("norm", x)))
    features = main.relu(main.group_norm("group_norm", cells))
    heatmaps = main.linear("final", features)

    def by_resolution(rows: Tensor) -> list[Tensor]:
        return [picture.flatten(1, 2) for picture in layout.pictures(rows, zoom=2)]

    return Prediction(by_resolution(features), by_resolution(heatmaps), main)


def _patches(images: Tensor) -> Tensor:
    return images.unfold(1, PATCH, PATCH).unfold(2, PATCH, PATCH).reshape(-1, PATCH * PATCH)
