"""Federated training: FedAvg or FedProx, with or without multi-resolution distillation."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from robustreviews._falsifiers.raf import imaging
from robustreviews._falsifiers.raf.devices import replayed
from robustreviews._falsifiers.raf.network import Network
from robustreviews._falsifiers.raf.objective import Objective
from robustreviews._falsifiers.raf.poses import Poses
from robustreviews._falsifiers.raf.recipe import BATCH, Recipe

WEIGHT_DECAY = 0.01
_BETAS, _EPSILON = (0.9, 0.999), 1e-8


def draw_round(rng: np.random.Generator, images: int, steps: int) -> tuple[Tensor, Tensor]:
    """The images and warps of one client's round. No image recurs before all were used."""
    count = steps * BATCH
    order = np.concatenate([rng.permutation(images) for _ in range(-(-count // images))])
    return torch.from_numpy(order[:count]), imaging.random_warps(rng, count)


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
        self._rate_factors = (recipe.layer_decay ** self.network.depths()).to(self.weights)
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

    @torch.inference_mode()
    def train_round(self) -> None:
        """Averaging the changes, not the weights, leaves a frozen weight the same to the bit."""
        self.round += 1
        changes = [self._train_client(client) - self.weights for client in range(len(self._data))]
        self.weights = self.weights + torch.stack(changes).mean(0)

    def _train_client(self, client: int) -> Tensor:
        recipe, (images, keypoints) = self.recipe, self._data[client]
        drawn = draw_round(self._rng, len(images), recipe.steps)
        batches = zip(*(tensor.to(images.device).split(BATCH) for tensor in drawn), strict=True)
        rates = recipe.rate_in(self.round) * self._rate_factors
        weights = self.weights.clone()
        for step, (batch, warps) in enumerate(batches, (self.round - 1) * recipe.steps + 1):
            gradient = self._gradients[client](weights, images[batch], keypoints[batch], warps)
            if recipe.mu:
                gradient = gradient + recipe.mu * (weights - self.weights)
            _adamw(weights, gradient, self._moments[client], rates, step)
        return weights

    def _gradient_functions(self, *, frozen_backbone: bool) -> list[Callable[..., Tensor]]:
        objectives = (
            Objective(
                self.network, self.recipe, side, self.weights, frozen_backbone=frozen_backbone
            )
            for side in self.recipe.clients
        )
        return [replayed(objective.gradient) for objective in objectives]


def _adamw(weights: Tensor, gradient: Tensor, moments: Tensor, rates: Tensor, step: int) -> None:
    """AdamW in place, with a rate for each weight, which `torch.optim` does not offer."""
    first, second = moments
    first.lerp_(gradient, 1 - _BETAS[0])
    second.lerp_(gradient.square(), 1 - _BETAS[1])
    scale = (second / (1 - _BETAS[1] ** step)).sqrt_().add_(_EPSILON)
    change = (WEIGHT_DECAY * weights).addcdiv_(first, scale, value=1 / (1 - _BETAS[0] ** step))
    weights.addcmul_(rates, change, value=-1)
