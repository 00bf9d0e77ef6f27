"""The filter-then-cluster server, reconstructed from the review.

The review gives the stages, the clique threshold of 3Δ and the fallback. The other constants
are this project's. Time is O(m log m) at worst, and close to O(m) on Gaussian components.
"""

from __future__ import annotations

import math

import numpy as np

from robustreviews._falsifiers.robust_mean import cells
from robustreviews._falsifiers.robust_mean.client import SILENCE, Broadcast
from robustreviews._falsifiers.robust_mean.hiding import Floats
from robustreviews._falsifiers.robust_mean.theory import blend_weight


def serve(samples: Floats, k: int, c: float, delta: float) -> Broadcast:
    """Group the samples. They are independent draws, so their thirds are a random split."""
    third = samples.size // 3
    per_component = third / (k + c)
    coverage = math.erf(delta / math.sqrt(2))
    slack = 5 / math.sqrt(per_component) if third else math.inf
    if slack >= coverage:
        raise ValueError(f"{samples.size} samples are too few to filter {k} components")
    if not np.isfinite(samples).all():
        raise ValueError("every sample must be a finite number")

    witnesses, candidates, held_out = samples[: 3 * third].reshape(3, third)
    grid = cells.grid_over(samples)
    survivors = _filter(candidates, witnesses, grid, delta, (coverage - slack) * per_component)
    if not survivors.size:
        return SILENCE
    # Cutting at 3Δ would let one corrupted cluster join two components, and so disable both.
    cuts = np.flatnonzero(np.diff(survivors) > 2 * delta)
    low, high = survivors[np.append(0, cuts + 1)], survivors[np.append(cuts, -1)]

    tally = cells.Tally(held_out, grid)
    start, stop = tally.between(low - 1.5 * delta, high + 1.5 * delta)
    middle = np.stack([start + stop - 1, start + stop]) // 2
    median = np.where(stop > start, tally.at(middle.clip(0, third - 1)).mean(axis=0), low)
    excess = np.maximum((stop - start) / per_component - 1, 0.0)
    trusted = (high - low <= 3 * delta) & (stop > start) & (excess < 1 - slack)
    return Broadcast(low, high, median, np.where(trusted, [blend_weight(e) for e in excess], 1.0))


def _filter(
    candidates: Floats, witnesses: Floats, grid: cells.Grid, delta: float, needed: float
) -> Floats:
    """The candidates with `needed` witnesses within Δ, sorted and thinned without moving a gap.

    Counts by cell settle most cells whole. One that passes is narrower than 2Δ, so its two
    extremes stand for it. Only the candidates of unsettled cells are counted one by one.
    """
    tally = cells.Tally(witnesses, grid)
    least, greatest = cells.extremes(candidates, grid)
    occupied = np.flatnonzero(least <= greatest)
    least, greatest = least[occupied], greatest[occupied]

    def below(x: Floats, extra_cells: int) -> cells.Integers:
        return np.asarray(tally.below[cells.cells_of(x, grid) + extra_cells])

    passed = below(least + delta, 0) - below(greatest - delta, 1) >= needed
    possible = below(greatest + delta, 1) - below(least - delta, 0) >= needed
    unsettled = np.zeros(grid.size, dtype=bool)
    unsettled[occupied[possible & ~passed]] = True
    doubtful = np.sort(cells.points_in(candidates, grid, unsettled))
    start, stop = tally.between(doubtful - delta, doubtful + delta)
    kept = [least[passed], greatest[passed], doubtful[stop - start >= needed]]
    return np.sort(np.concatenate(kept))
