"""The default data: synthetic stick figures with 11 keypoints, on a cluttered background."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from robustreviews._falsifiers.raf.poses import SIDE, Poses, Split

_CANVAS = 2 * SIDE
"""Pillow does not smooth edges, so the figures are drawn large and then reduced."""
_Point = tuple[float, float]


def split(rng: np.random.Generator, clients: int, per_client: int, test: int) -> Split:
    sizes = [per_client] * clients + [test]
    *held, unseen = (Poses.of(_figure(rng) for _ in range(size)) for size in sizes)
    return Split(held, unseen, f"synthetic stick figures, {per_client} per client")


def _figure(rng: np.random.Generator) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    clouds = Image.fromarray(rng.uniform(0, 0.4, (6, 6)).astype(np.float32))
    canvas = clouds.resize((_CANVAS, _CANVAS), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(canvas)

    def stroke(start: _Point, length: float, degrees: float, width: float) -> _Point:
        end = _towards(start, length, degrees)
        ends = [_CANVAS * coordinate for coordinate in (*start, *end)]
        pen.line(ends, fill=rng.uniform(0.55, 1), width=round(_CANVAS * width))
        return end

    for _ in range(3):
        stroke((rng.random(), rng.random()), 0.12, rng.uniform(0, 360), 0.02)

    pelvis = (rng.uniform(0.42, 0.58), rng.uniform(0.5, 0.6))
    upward = 180 + rng.uniform(-20, 20)
    neck = stroke(pelvis, 0.22, upward, 0.07)
    head = _towards(neck, 0.1, upward + rng.uniform(-25, 25))
    pen.circle([_CANVAS * head[0], _CANVAS * head[1]], _CANVAS * 0.05, fill=rng.uniform(0.55, 1))
    keypoints = [pelvis, neck, head]
    for side in (-1, 1):
        for root, length, spread in ((neck, 0.14, (30, 130)), (pelvis, 0.16, (5, 55))):
            degrees = side * rng.uniform(*spread)
            joint = stroke(root, length, degrees, 0.04)
            keypoints += [joint, stroke(joint, length, degrees + rng.uniform(-70, 70), 0.03)]

    image = np.asarray(canvas.reduce(_CANVAS // SIDE)) + rng.normal(0, 0.02, (SIDE, SIDE))
    return image.clip(0, 1), np.array(keypoints)


def _towards(start: _Point, length: float, degrees: float) -> _Point:
    """Angles are measured from straight down."""
    angle = math.radians(degrees)
    return start[0] + length * math.sin(angle), start[1] + length * math.cos(angle)
