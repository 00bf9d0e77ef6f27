"""Federated training: FedAvg or FedProx, with or without multi-resolution distillation."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from robustreviews._falsifiers.raf import imaging
from robustreviews._falsifiers.raf.devices import replayed
from robustreviews._falsifiers.raf.network import Network, features, heatmaps
from robustreviews._falsifiers.raf.poses import Poses
from robustreviews._falsifiers.raf.recipe import BATCH, Recipe

WEIGHT_DECAY = 0.01
_BETAS, _EPSILON = (0.9, 0.999), 1e-8


def draw_round(rng: np.random.Generator, images: int, steps: int) -> tuple[Tensor, Tensor]:
    """The images and warps of one client's round. No image recurs before all were used."""
    count = steps * BATCH
    order = np.concatenate([rng.permutation(images) for _ in range(-(-count // images))])
    return torch.from_numpy(order[:count]), imaging.random_warps(rng, count)


def pyramid(images: Tensor, levels: Sequence[int]) -> list[Tensor]:
    """A client sees nothing finer than its own resolution, so the copies are made from that."""
    native = imaging.resize(images, levels[0])
    return [native, *(imaging.resize(native, side) for side in levels[1:])]


class Federation:
    """The global model, and each client's data and optimiser state."""

    def __init__(
        self, recipe: Recipe, data: Sequence[Poses], rng: np.random.Generator, device: torch.device
    ) -> None:
        self.recipe = recipe
        self.network = Network(keypoints=data[0].keypoints.shape[1])
        self.weights = self.network.initial_weights(rng).to(device)
        self.round = 0
        self._rng = rng
        self._data = [
            (torch.from_numpy(held.images).to(device), torch.from_numpy(held.keypoints).to(device))
            for held in data
        ]
        self._moments = torch.zeros(len(data), 2, self.network.size, device=device)
        self._rate_factors = (recipe.layer_decay ** self.network.per_weight("depth")).to(
            self.weights
        )
        self._gradients = self._gradient_functions(frozen_backbone=False)

    def with_frozen_backbone(self) -> Federation:
        """A fork that sees the same batches from here on, but trains only the final layer."""
        fork = copy.copy(self)
        fork._rng = copy.deepcopy(self._rng)
        fork._moments = self._moments.clone()
        fork._rate_factors = self._rate_factors.clone()
        fork._rate_factors[self.network.backbone] = 0
        fork._gradients = self._gradient_functions(frozen_backbone=True)
        return fork

    def train_round(self) -> None:
        """Averaging the changes, not the weights, leaves a frozen weight the same to the bit."""
        self.round += 1
        changes = [self._train_client(client) - self.weights for client in range(len(self._data))]
        self.weights = self.weights + torch.stack(changes).mean(0)

    def _train_client(self, client: int) -> Tensor:
        recipe, (images, keypoints) = self.recipe, self._data[client]
        chosen, warps = (
            t.to(images.device) for t in draw_round(self._rng, len(images), recipe.steps)
        )
        rates = recipe.rate_in(self.round) * self._rate_factors
        weights = self.weights.clone()
        first_step = (self.round - 1) * recipe.steps + 1
        for step, batch, maps in zip(
            itertools.count(first_step), chosen.split(BATCH), warps.split(BATCH)
        ):
            gradient = self._gradients[client](weights, images[batch], keypoints[batch], maps)
            if recipe.mu:
                gradient.add_(weights - self.weights, alpha=recipe.mu)
            _adamw(weights, gradient, self._moments[client], rates, step)
        return weights

    def _gradient_functions(self, *, frozen_backbone: bool) -> list[Callable[..., Tensor]]:
        gradient = partial(_gradient, self.network, self.recipe, frozen_backbone)
        return [
            replayed(partial(gradient, self.recipe.levels(side))) for side in self.recipe.clients
        ]


def _gradient(
    network: Network,
    recipe: Recipe,
    frozen_backbone: bool,
    levels: Sequence[int],
    weights: Tensor,
    images: Tensor,
    keypoints: Tensor,
    warps: Tensor,
) -> Tensor:
    """The gradient of a client's loss on one batch."""
    images, keypoints = imaging.warp(images, keypoints, warps)
    weights = weights.detach().requires_grad_()
    named = network.named(weights, frozen_backbone=frozen_backbone)
    outputs = [heatmaps(named, maps) for maps in features(named, pyramid(images, levels))]
    losses = []
    for side, output in zip(levels if recipe.label_students else levels[:1], outputs, strict=False):
        targets, mask = imaging.target_heatmaps(keypoints, side)
        losses.append(F.mse_loss(output * mask, targets * mask))
    if recipe.alpha:
        for teacher, student in itertools.pairwise(outputs):
            upsampled = imaging.upsample(student, like=teacher)
            losses.append(recipe.alpha * F.mse_loss(upsampled, teacher.detach()))
    return torch.autograd.grad(losses, weights)[0]


def _adamw(weights: Tensor, gradient: Tensor, moments: Tensor, rates: Tensor, step: int) -> None:
    """AdamW in place, with a rate for each weight, which `torch.optim` does not offer."""
    first, second = moments
    first.lerp_(gradient, 1 - _BETAS[0])
    second.lerp_(gradient.square(), 1 - _BETAS[1])
    scale = (second / (1 - _BETAS[1] ** step)).sqrt_().add_(_EPSILON)
    change = (WEIGHT_DECAY * weights).addcdiv_(first, scale, value=1 / (1 - _BETAS[0] ** step))
    weights.addcmul_(rates, change, value=-1)
