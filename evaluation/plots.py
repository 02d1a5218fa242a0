"""Draws curves with their intervals, as SVG that can stand inside a page."""

import io
from collections.abc import Sequence
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from antrail.evaluation.studies import Curve

Scale = Literal["linear", "log", "time"]

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "antrail",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "timezone": "UTC",
}


def plot(curves: Sequence[Curve], x_label: str, y_label: str, scale: Scale = "linear") -> str:
    """Labels that start with the same word share a colour, and all but the first are dashed."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(6, 3.8), layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        colours: dict[str, str] = {}
        for curve in curves:
            family = curve.label.partition(",")[0]
            dashed = family in colours
            colour = colours.setdefault(family, _COLOURS[len(colours) % len(_COLOURS)])
            _draw(axes, curve, colour, dashed, scale)
        _set_scale(axes, scale)
        figure.legend(loc="outside upper left", ncols=3 if len(curves) > 4 else 2)
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return "<svg" + svg.getvalue().partition("<svg")[2]


def _draw(axes: Axes, curve: Curve, colour: str, dashed: bool, scale: Scale) -> None:
    x = np.array(curve.x, "datetime64[us]" if scale == "time" else None)
    values, lows, highs = zip(*((y.value, y.low, y.high) for y in curve.y), strict=True)
    axes.plot(x, values, "o--" if dashed else "o-", color=colour, label=curve.label, markersize=3)
    axes.fill_between(x, lows, highs, color=colour, alpha=0.1, linewidth=0)


def _set_scale(axes: Axes, scale: Scale) -> None:
    axes.set_ylim(bottom=0)
    if scale == "log":
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    elif scale == "time":
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
