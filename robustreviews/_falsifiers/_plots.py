"""Charts for the built-in falsifiers, laid out to be read on a narrow screen too."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

from robustreviews.falsify import Interval, interval_plot

Curve = Mapping[float, Interval]

_MEASURED = [("#0072B2", "circle"), ("#009E73", "square"), ("#CC79A7", "diamond"), ("#555", "x")]
_LIMITS = [("#D55E00", "dash"), ("#000000", "dot"), ("#E69F00", "dashdot")]


_LEGEND_BELOW = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"}


def row_plot(intervals: Mapping[str, Interval], **options: Any) -> Any:
    """The toolkit's `interval_plot`, with the legend below so that the rows get the full width."""
    return interval_plot(intervals, **options).update_layout(
        height=240 + 30 * len(intervals),
        margin={"r": 20, "t": 70},
        xaxis={"automargin": True, "exponentformat": "power"},
        legend=_LEGEND_BELOW,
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
            error_y={
                "array": [i.high - i.estimate for i in found],
                "arrayminus": [i.estimate - i.low for i in found],
                "visible": any(i.level for i in found),
            },
            mode="lines+markers" if len(found) <= 25 else "lines",
            line={"color": colour},
            marker={"symbol": symbol},
            name=name,
        )
    for (name, limit), (colour, dash) in zip(limits.items(), itertools.cycle(_LIMITS)):
        line = {"color": colour, "dash": dash}
        figure.add_scatter(
            x=list(limit), y=list(limit.values()), mode="lines", line=line, name=name
        )

    def axis(label: str, log: bool) -> dict[str, Any]:
        scale = {"type": "log", "minorloglabels": "none"} if log else {}
        return {"title": label, "automargin": True, "exponentformat": "power", **scale}

    return figure.update_layout(
        template="none",
        title=title,
        height=460,
        margin={"l": 60, "r": 20, "t": 70},
        xaxis=axis(x, log_x),
        yaxis=axis(y, log_y),
        legend=_LEGEND_BELOW,
    )
