"""Charts of measurements against thresholds, laid out to be read on a narrow screen too."""

from __future__ import annotations

import html
import itertools
from collections.abc import Mapping
from typing import Any

from robustreviews.falsify._intervals import Interval

Curve = Mapping[float, Interval]

_MEASURED = [("#0072B2", "circle"), ("#009E73", "square"), ("#CC79A7", "diamond"), ("#555", "x")]
_LIMITS = [("#D55E00", "dash"), ("#000000", "dot"), ("#E69F00", "dashdot")]
_LEGEND_BELOW = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"}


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

    labels = [_text(label) for label in intervals]
    found = list(intervals.values())
    levels = {f"{i.level:.0%} interval" for i in found if i.level}
    name = f"Estimate and {' or '.join(sorted(levels))}" if levels else "Exact value"
    marker = {"color": "#0072B2", "size": 9}
    x = [i.estimate for i in found]
    points = go.Scatter(
        x=x, y=labels, error_x=_error_bars(found), mode="markers", marker=marker, name=name
    )
    figure = go.Figure(points)
    styles = itertools.cycle(_LIMITS)
    for (label, value), (colour, dash) in zip((thresholds or {}).items(), styles, strict=False):
        figure.add_scatter(
            x=[value, value],
            y=[0, 1],
            yaxis="y2",
            mode="lines",
            line={"color": colour, "dash": dash},
            name=_text(f"{label} ({value:.4g})"),
        )
    return figure.update_layout(
        template="none",
        title=_text(title),
        height=240 + 30 * len(labels),
        margin={"r": 20, "t": 70},
        legend=_LEGEND_BELOW,
        xaxis=_axis(axis, log),
        yaxis={"type": "category", "autorange": "reversed", "automargin": True},
        yaxis2={"overlaying": "y", "range": [0, 1], "visible": False},
    )


def curve_plot(
    curves: Mapping[str, Curve],
    *,
    limits: Mapping[str, Mapping[float, float]],
    title: str,
    x: str,
    y: str,
    log_x: bool = True,
    log_y: bool = True,
) -> Any:
    """Measured curves with their intervals, and broken lines for the limits they are held to."""
    import plotly.graph_objects as go

    figure = go.Figure()
    for (name, curve), (colour, symbol) in zip(curves.items(), itertools.cycle(_MEASURED)):
        found = list(curve.values())
        figure.add_scatter(
            x=list(curve),
            y=[i.estimate for i in found],
            error_y=_error_bars(found),
            mode="lines+markers" if len(found) <= 25 else "lines",
            line={"color": colour},
            marker={"symbol": symbol},
            name=_text(name),
        )
    for (name, limit), (colour, dash) in zip(limits.items(), itertools.cycle(_LIMITS)):
        line = {"color": colour, "dash": dash}
        figure.add_scatter(
            x=list(limit), y=list(limit.values()), mode="lines", line=line, name=_text(name)
        )

    return figure.update_layout(
        template="none",
        title=_text(title),
        height=460,
        margin={"l": 60, "r": 20, "t": 70},
        xaxis=_axis(x, log_x),
        yaxis=_axis(y, log_y),
        legend=_LEGEND_BELOW,
    )


def _error_bars(found: list[Interval]) -> dict[str, Any]:
    return {
        "array": [i.high - i.estimate for i in found],
        "arrayminus": [i.estimate - i.low for i in found],
        "visible": any(i.high != i.low for i in found),
    }


def _axis(label: str, log: bool) -> dict[str, Any]:
    scale = {"type": "log", "minorloglabels": "none"} if log else {}
    return {"title": _text(label), "automargin": True, "exponentformat": "power", **scale}


def _text(label: str) -> str:
    """Plotly reads a label as HTML."""
    return html.escape(label, quote=False)
