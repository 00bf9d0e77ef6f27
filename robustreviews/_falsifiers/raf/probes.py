"""What is measured on a federation's global models."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from robustreviews._falsifiers.raf import imaging
from robustreviews._falsifiers.raf.network import Network, predict
from robustreviews._falsifiers.raf.recipe import BATCH, RADII, RESOLUTIONS

_DIRECTIONS = 8


def accuracy(
    network: Network, weights: Tensor, images: Tensor, keypoints: Tensor, side: int
) -> float:
    """PCK with the images at this resolution."""
    named = network.named(weights)
    found = [
        imaging.peaks(predict(named, [imaging.resize(batch, side)]).heatmaps[0])
        for batch in images.split(BATCH)
    ]
    return imaging.pck(torch.cat(found), keypoints)


def final_features(network: Network, weights: Tensor, images: Tensor) -> list[Tensor]:
    """What the final layer sees at each training resolution, in double precision."""
    named = network.named(weights)
    batches = [
        predict(named, imaging.pyramid(batch, RESOLUTIONS)).features
        for batch in images.split(BATCH)
    ]
    return [torch.cat(level).double() for level in zip(*batches, strict=True)]


def final_layer(network: Network, weights: Tensor) -> Tensor:
    """The weights, with the bias as a last row: the w of the paper's analysis."""
    weight, bias = network.named(weights.double())["final"]
    return torch.cat([weight.T, bias[None]])


def relative_updates(network: Network, before: Tensor, after: Tensor) -> dict[str, float]:
    """‖ΔW‖/‖W‖ of the backbone and of the final layer, and the ratio of their plain ‖ΔW‖."""
    change, parts = (after - before).double(), (network.backbone, network.final)
    backbone, final = (change[part].norm() / before[part].double().norm() for part in parts)
    plain = change[network.backbone].norm() / change[network.final].norm()
    measured = {"backbone": backbone, "final": final, "rho": backbone / final, "norm_ratio": plain}
    return {name: float(value) for name, value in measured.items()}


def output_ratios(network: Network, models: Sequence[Tensor], images: Tensor) -> list[float]:
    """φ for each update: how far the backbone's part moves the heatmaps, over the final layer's."""
    states = (
        (torch.cat(final_features(network, w, images), 1).flatten(0, 1), final_layer(network, w))
        for w in models
    )
    ratios = []
    for (maps, w), (next_maps, next_w) in itertools.pairwise(states):
        by_backbone = (next_maps - maps) @ w[:-1]
        by_final_layer = _with_constant(maps) @ (next_w - w)
        ratios.append(float(by_backbone.norm() / by_final_layer.norm()))
    return ratios


def neighbours(w: Tensor, previous: Tensor, rng: np.random.Generator) -> dict[str, list[Tensor]]:
    """The points at which the surrogate is compared with the loss."""
    directions = torch.from_numpy(rng.standard_normal((_DIRECTIONS, *w.shape))).to(w)
    steps = [direction * w.norm() / direction.norm() for direction in directions]
    around = {name: [w + radius * step for step in steps] for name, radius in RADII.items()}
    return {"iterate": [w], "previous": [previous], **around}


def distillation_pairs(maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """A and B, the upsampled students' and the teachers' features, scaled as the loss is."""
    students, teachers = [], []
    for teacher, student in itertools.pairwise(maps):
        scale = math.sqrt(teacher.shape[0] * teacher.shape[1])
        upsampled = imaging.mapped(imaging.upsampler(student, like=teacher), student)
        students.append(_with_constant(upsampled.flatten(0, 1)) / scale)
        teachers.append(_with_constant(teacher.flatten(0, 1)) / scale)
    return torch.cat(students), torch.cat(teachers)


def surrogate_gaps(
    a: Tensor, b: Tensor, iterate: Tensor, points: Mapping[str, Sequence[Tensor]]
) -> dict[str, dict[str, list[dict[str, float]]]]:
    """How far each surrogate is from the loss, by surrogate and kind of point.

    The paper's surrogate comes with two whose gaps are known: the loss multiplied out (0), and
    twice that (1). Every gradient is autograd's, so none rests on anyone's algebra.
    """
    teacher = b @ iterate
    gram, cross, constant = a.T @ a, a.T @ b, teacher.square().sum()

    def expanded(w: Tensor) -> Tensor:
        return (w * (gram @ w - 2 * cross @ iterate)).sum() + constant

    surrogates = {
        "paper": lambda w: (w * ((cross - gram) @ w)).sum(),
        "expanded": expanded,
        "doubled": lambda w: 2 * expanded(w),
    }
    gaps: dict[str, dict[str, list[dict[str, float]]]] = {name: {} for name in surrogates}
    for place, group in points.items():
        for w in group:
            loss = _value_and_gradient(lambda w: (teacher - a @ w).square().sum(), w)
            for name, surrogate in surrogates.items():
                found = _gaps(*_value_and_gradient(surrogate, w), *loss)
                gaps[name].setdefault(place, []).append(found)
    return gaps


def _value_and_gradient(function: Callable[[Tensor], Tensor], at: Tensor) -> tuple[Tensor, Tensor]:
    w = at.detach().requires_grad_()
    value = function(w)
    return value.detach(), torch.autograd.grad(value, w)[0]


def _gaps(value: Tensor, gradient: Tensor, loss: Tensor, true: Tensor) -> dict[str, float]:
    return {
        "value": float((value - loss).abs() / loss),
        "gradient": float((gradient - true).norm() / true.norm()),
        "cosine": float((gradient * true).sum() / (gradient.norm() * true.norm())),
    }


def _with_constant(maps: Tensor) -> Tensor:
    return F.pad(maps, (0, 1), value=1.0)
