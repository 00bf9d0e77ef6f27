"""The network's layers, each beside its gradient.

With so few tokens, autograd's bookkeeping costs about as much as the arithmetic. The network is a
chain, so each layer instead leaves behind one function, from the gradient of its output to that of
its input. The tests hold the result to autograd's, on stock modules.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn import functional as F

from robustreviews._falsifiers.raf.layout import Layout

_aten = torch.ops.aten
_HEADS, _GROUPS, _EPSILON = 4, 4, 1e-5
_SAME_SIZE = ((1, 1), (1, 1), (1, 1), False, (0, 0))
"""A 3×3 convolution's stride, padding, dilation, transposition and output padding."""


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor


class Pass:
    """One pass over a matrix of tokens. Going back, it overwrites `gradients`."""

    def __init__(
        self, weights: Mapping[str, Affine], gradients: Mapping[str, Affine], layout: Layout
    ) -> None:
        self.layout = layout
        self._weights, self._gradients = weights, gradients
        self._steps: list[Callable[[Tensor], Tensor]] = []

    def backward(self, gradient: Tensor, *, last_layer_only: bool = False) -> None:
        for step in reversed(self._steps[-1:] if last_layer_only else self._steps):
            gradient = step(gradient)

    def branch(self) -> Pass:
        """The side path of a residual connection, which `join` adds back."""
        return Pass(self._weights, self._gradients, self.layout)

    def join(self, x: Tensor, branch: Pass, output: Tensor) -> Tensor:
        steps = branch._steps

        def back(dy: Tensor) -> Tensor:
            dx = dy
            for step in reversed(steps):
                dx = step(dx)
            return dx.add_(dy)

        self._steps.append(back)
        return output.add_(x)

    def linear(self, name: str, x: Tensor) -> Tensor:
        (weight, bias), gradients, first = self._weights[name], self._gradients, not self._steps

        def back(dy: Tensor) -> Tensor:
            torch.mm(dy.T, x, out=gradients[name].weight)
            if len(bias):
                torch.sum(dy, 0, out=gradients[name].bias)
            return dy if first else torch.mm(dy, weight)  # Nothing needs the images' gradient.

        self._steps.append(back)
        return F.linear(x, weight, bias if len(bias) else None)

    def layer_norm(self, name: str, x: Tensor) -> Tensor:
        layer, gradients, shape = self._weights[name], self._gradients, x.shape[1:]
        y, mean, scale = torch.native_layer_norm(x, shape, *layer, _EPSILON)

        def back(dy: Tensor) -> Tensor:
            backward = _aten.native_layer_norm_backward.default
            dx, *found = backward(dy, x, shape, mean, scale, *layer, (True, True, True))
            _store(gradients[name], [found])
            return cast(Tensor, dx)

        self._steps.append(back)
        return y

    def gelu(self, x: Tensor) -> Tensor:
        self._steps.append(lambda dy: _aten.gelu_backward.default(dy, x))
        return F.gelu(x)

    def relu(self, x: Tensor) -> Tensor:
        self._steps.append(lambda dy: _aten.threshold_backward.default(dy, x, 0))
        return x.relu_()

    def add_positions(self, name: str, x: Tensor) -> Tensor:
        """A depthwise convolution of a constant grid is a weighted sum of its nine shifts."""
        (weight, bias), gradients, layout = self._weights[name], self._gradients, self.layout
        codes = (layout.shifted_waves * weight.view(-1, 9).T.contiguous()[:, None]).sum(0) + bias
        levels = codes.split_with_sizes([grid * grid for grid in layout.grids])
        for picture, level in zip(layout.pictures(x), levels, strict=True):
            picture.add_(level.view(picture.shape[1:]))

        def back(dy: Tensor) -> Tensor:
            d_codes = torch.cat([picture.sum(0).flatten(0, 1) for picture in layout.pictures(dy)])
            d_weight = (layout.shifted_waves * d_codes).sum(1).T.reshape(weight.shape)
            _store(gradients[name], [[d_weight, d_codes.sum(0)]])
            return dy

        self._steps.append(back)
        return x

    def mix(self, name: str, qkv: Tensor) -> Tensor:
        """Self-attention within each image, plus a depthwise 3×3 convolution of the values."""
        layer, gradients, layout = self._weights[name], self._gradients, self.layout
        y = qkv.new_empty(len(qkv), len(layer.bias))
        pairs = zip(layout.pictures(qkv), layout.pictures(y), strict=True)
        levels = [_mix(layer, *pair) for pair in pairs]

        def back(dy: Tensor) -> Tensor:
            dx = torch.empty_like(qkv)
            triples = zip(levels, layout.pictures(dy), layout.pictures(dx), strict=True)
            _store(gradients[name], [level(d_out, d_in) for level, d_out, d_in in triples])
            return dx

        self._steps.append(back)
        return y

    def overlap_add(self, taps: Tensor) -> Tensor:
        """Sum the 4×4 taps that land on each cell: after `linear`, a transposed convolution.

        Both directions only gather rows, which is quick, and reproducible on a GPU.
        """
        layout, count = self.layout, len(taps)

        def back(dy: Tensor) -> Tensor:
            return F.pad(dy, (0, 0, 0, 1)).index_select(0, layout.cell_of_tap).view(count, -1)

        self._steps.append(back)
        rows = taps.view(16 * count, -1)
        return F.embedding_bag(layout.taps_by_cell, rows, layout.first_tap, mode="sum")

    def group_norm(self, name: str, x: Tensor) -> Tensor:
        layer, gradients, layout = self._weights[name], self._gradients, self.layout
        levels = [_group_norm(layer, picture) for picture in layout.pictures(x, zoom=2)]

        def back(dy: Tensor) -> Tensor:
            pairs = zip(levels, layout.pictures(dy, zoom=2), strict=True)
            found = [level(d_out) for (_, level), d_out in pairs]
            _store(gradients[name], [parts[1:] for parts in found])
            return _as_rows([parts[0] for parts in found])

        self._steps.append(back)
        return _as_rows([y for y, _ in levels])


def _mix(layer: Affine, qkv: Tensor, out: Tensor) -> Callable[[Tensor, Tensor], list[Tensor]]:
    """One resolution's part. Both directions write to views, and the way back gives the layer's."""
    batch, _, _, width = out.shape
    size = width // _HEADS

    def by_head(picture: Tensor) -> Tensor:
        parts = picture.shape[3] // width
        return picture.view(batch, -1, parts, _HEADS, size).permute(2, 0, 3, 1, 4)

    q, k, v = by_head(qkv).reshape(3, batch * _HEADS, -1, size).unbind()
    attention = torch.bmm(q.mul_(size**-0.5), k.mT).softmax(2)
    by_head(out).copy_(torch.bmm(attention, v).view(batch, _HEADS, -1, size))
    values = _channels_first(qkv[..., -width:].contiguous())
    _channels_first(out).add_(F.conv2d(values, *layer, padding=1, groups=width))

    def back(d_out: Tensor, d_qkv: Tensor) -> list[Tensor]:
        d_mixed = by_head(d_out).reshape(v.shape)
        d_scores = _aten._softmax_backward_data.default(d_mixed.bmm(v.mT), attention, 2, v.dtype)
        d_heads = v.new_empty(3, *v.shape)
        d_q, d_k, d_v = d_heads.unbind()
        torch.bmm(d_scores, k, out=d_q).mul_(size**-0.5)
        torch.bmm(d_scores.mT, q, out=d_k)
        torch.bmm(attention.mT, d_mixed, out=d_v)
        by_head(d_qkv).copy_(d_heads.view(3, batch, _HEADS, -1, size))
        d_values, *found = _aten.convolution_backward.default(
            _channels_first(d_out), values, layer.weight, [width], *_SAME_SIZE, width, [True] * 3
        )
        _channels_first(d_qkv[..., -width:]).add_(d_values)
        return list(found)

    return back


def _group_norm(layer: Affine, picture: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
    """One resolution's output, and the way back to the input's and the layer's gradients."""
    batch, side, _, channels = picture.shape
    sizes = (batch, channels, side * side, _GROUPS)
    order = torch.channels_last if picture.is_cpu else torch.contiguous_format
    x = _channels_first(picture).contiguous(memory_format=order)
    y, mean, scale = torch.native_group_norm(x, *layer, *sizes, _EPSILON)

    def back(d_out: Tensor) -> list[Tensor]:
        dy = _channels_first(d_out).contiguous(memory_format=order)
        backward = _aten.native_group_norm_backward.default
        return list(backward(dy, x, mean, scale, layer.weight, *sizes, [True] * 3))

    return y, back


def _channels_first(picture: Tensor) -> Tensor:
    return picture.permute(0, 3, 1, 2)


def _as_rows(levels: list[Tensor]) -> Tensor:
    return torch.cat([level.permute(0, 2, 3, 1).flatten(0, 2) for level in levels])


def _store(target: Affine, levels: list[list[Tensor]]) -> None:
    """Set a layer's gradient to the sum of each resolution's."""
    for total, first, *others in zip(target, *levels, strict=True):
        total.copy_(first)
        for other in others:
            total.add_(other)
