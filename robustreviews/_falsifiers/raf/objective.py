"""A client's loss, and its gradient on one batch."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor

from robustreviews._falsifiers.raf import imaging
from robustreviews._falsifiers.raf.network import Network, predict
from robustreviews._falsifiers.raf.recipe import Recipe


class Objective:
    """Heatmap MSE, plus α times each student's MSE against the next higher resolution.

    It keeps its own weight and gradient vectors, so that their views are made once.
    """

    def __init__(
        self, network: Network, recipe: Recipe, client: int, like: Tensor, *, frozen_backbone: bool
    ) -> None:
        self._recipe, self._levels = recipe, recipe.levels(client)
        self._frozen_backbone = frozen_backbone
        self._weights, self._gradient = torch.zeros_like(like), torch.zeros_like(like)
        self._views = network.named(self._weights), network.named(self._gradient)

    def gradient(self, weights: Tensor, images: Tensor, keypoints: Tensor, warps: Tensor) -> Tensor:
        """Valid until the next call."""
        self._weights.copy_(weights)
        images, keypoints = imaging.warp(images, keypoints, warps)
        found = predict(self._views[0], imaging.pyramid(images, self._levels), self._views[1])
        rows = torch.cat([slope.flatten(0, 1) for slope in self._slopes(found.heatmaps, keypoints)])
        found.trace.backward(rows, last_layer_only=self._frozen_backbone)
        return self._gradient

    def _slopes(self, heatmaps: Sequence[Tensor], keypoints: Tensor) -> list[Tensor]:
        """The loss's gradient with respect to each resolution's heatmaps."""
        slopes = []
        for side, output in zip(self._levels, heatmaps, strict=True):
            if side == self._levels[0] or self._recipe.label_students:
                targets, mask = imaging.target_heatmaps(keypoints, side)
                slopes.append((output - targets).mul_(mask * (2 / output.numel())))
            else:
                slopes.append(torch.zeros_like(output))
        # Only the student learns from a pair: the teacher's gradient is stopped.
        for (teacher, student), slope in zip(itertools.pairwise(heatmaps), slopes[1:], strict=True):
            upsampler = imaging.upsampler(student, like=teacher)
            error = imaging.mapped(upsampler, student) - teacher
            weight = 2 * self._recipe.alpha / error.numel()
            slope.add_(imaging.mapped(upsampler.T, error), alpha=weight)
        return slopes
