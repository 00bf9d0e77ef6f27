"""Labelled images, and how they are shared among the clients and the test set."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SIDE = 96
"""Every image is held as a grey square of this many pixels a side."""


@dataclass(frozen=True)
class Poses:
    images: NDArray[np.float32]
    """(n, SIDE, SIDE), from 0 for black to 1 for white."""
    keypoints: NDArray[np.float32]
    """(n, keypoints, 2): x and y as fractions of the side. NaN where there is no label."""

    @classmethod
    def of(cls, examples: Iterable[tuple[NDArray[np.floating], NDArray[np.floating]]]) -> Poses:
        images, keypoints = zip(*examples, strict=True)
        return cls(np.array(images, dtype=np.float32), np.array(keypoints, dtype=np.float32))

    def __len__(self) -> int:
        return len(self.images)


@dataclass(frozen=True)
class Split:
    clients: list[Poses]
    test: Poses
    description: str
    """What the images are, in the words of a finding's deviations."""
