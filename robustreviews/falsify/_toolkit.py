"""Searches, exact algebra and plots that many falsifiers need."""

from __future__ import annotations

import html
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from robustreviews.falsify._intervals import Interval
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


def interval_plot(
    intervals: Mapping[str, Interval],
    *,
    title: str,
    axis: str,
    thresholds: Mapping[str, float] | None = None,
    log: bool = False,
) -> Any:
    """A Plotly figure with one row per named interval, and a line at each named threshold."""
    import plotly.graph_objects as go

    labels = [html.escape(label, quote=False) for label in intervals]
    found = list(intervals.values())
    errors = {
        "array": [i.high - i.estimate for i in found],
        "arrayminus": [i.estimate - i.low for i in found],
    }
    levels = {f"{i.level:.0%} interval" for i in found if i.level}
    name = f"Estimate and {' or '.join(sorted(levels))}" if levels else "Exact value"
    marker = {"color": "#0072B2", "size": 9}
    x = [i.estimate for i in found]
    points = go.Scatter(x=x, y=labels, error_x=errors, mode="markers", marker=marker, name=name)
    figure = go.Figure(points)
    styles = itertools.cycle([("#D55E00", "dash"), ("#009E73", "dot"), ("#CC79A7", "dashdot")])
    for (label, value), (colour, dash) in zip((thresholds or {}).items(), styles, strict=False):
        figure.add_scatter(
            x=[value, value],
            y=[0, 1],
            yaxis="y2",
            mode="lines",
            line={"color": colour, "dash": dash},
            name=html.escape(f"{label} ({value:.4g})", quote=False),
        )
    return figure.update_layout(
        template="none",
        title=html.escape(title, quote=False),
        height=200 + 30 * len(labels),
        xaxis={"title": html.escape(axis, quote=False), "type": "log" if log else "linear"},
        yaxis={"type": "category", "autorange": "reversed", "automargin": True},
        yaxis2={"overlaying": "y", "range": [0, 1], "visible": False},
    )
