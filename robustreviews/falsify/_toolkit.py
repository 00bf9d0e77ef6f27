"""Searches and exact algebra that many falsifiers need."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from robustreviews.falsify._lab import Lab, Needs, Params, Rows, TrialFunction


def search(
    lab: Lab,
    trial: TrialFunction,
    cases: Sequence[Params],
    *,
    maximise: str,
    replicates: int,
    confirm: int,
    needs: Needs | Callable[[Params], Needs] | None = None,
) -> tuple[Params, Rows]:
    """Find the case with the largest mean of a metric, and measure it again on fresh seeds.

    The winner's first score is biased upward by having won, so only the `confirm` fresh
    replicates are returned. A case whose metric is NaN has diverged, and wins.
    """
    scores = lab.run(trial, cases, replicates=replicates, needs=needs)[maximise].astype(float)
    winner = cases[int(np.argmax(scores.reshape(len(cases), replicates).mean(axis=1)))]
    fresh = range(replicates, replicates + confirm)
    return winner, lab.run(trial, winner, replicates=fresh, needs=needs)


def counterexample(left: Any, right: Any) -> dict[str, str] | None:
    """Exact values at which two SymPy expressions or matrices differ; None if they are identical.

    The values, as text, respect the symbols' assumptions; `"difference"` is left minus right
    there. Raises `ArithmeticError` if neither a proof nor a counterexample is found.
    """
    import sympy

    gap = left - right
    entries = [sympy.simplify(entry) for entry in (gap if hasattr(gap, "shape") else [gap])]
    entries = [entry for entry in entries if entry != 0]
    if not entries:
        return None
    symbols = sorted({s for entry in entries for s in entry.free_symbols}, key=str)
    numbers = [sympy.Rational(text) for text in ("1", "2", "3", "-1", "1/2", "5", "-2", "-1/3")]
    choices = [[n for n in numbers if sympy.check_assumptions(n, against=s)] for s in symbols]
    rng = np.random.default_rng(0)
    scattered = ([c[rng.integers(len(c))] for c in choices] for _ in range(2000 * all(choices)))
    simplest = itertools.islice(itertools.product(*choices), 64)
    for values in itertools.chain(simplest, scattered):
        point = dict(zip(symbols, values, strict=True))
        for entry in entries:
            difference = entry.subs(point)
            if difference.is_finite and difference.is_zero is False:
                return {**{str(s): str(v) for s, v in point.items()}, "difference": str(difference)}
    raise ArithmeticError(f"cannot decide whether {entries[0]} is zero")
