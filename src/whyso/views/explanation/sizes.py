"""How well a surrogate fits at each size: in a report, and on matplotlib axes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from whyso.core.errors import Error, require
from whyso.core.explanation import Explanation
from whyso.formatting import rounded_down
from whyso.views import palette
from whyso.views.blocks import Block, Paragraph, SizeChart, SizeStep, Subheading
from whyso.views.explanation.bodies.table import body_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def size_blocks(why: Explanation) -> Iterator[Block]:
    """Yield a chart of the fit at each size, where the surrogate's size was limited."""
    if not why.tradeoff:
        return
    steps = []
    for point in why.tradeoff:
        height = min(max(point.fit, 0), 1)
        steps.append(SizeStep(point.size, rounded_down(height), height, point.chosen))
    yield Subheading(f"Fit by number of {body_view(why).size_noun}")
    yield SizeChart(steps)
    yield Paragraph(
        f"The share of the variation that it predicts on {_measured_edits(why)}. "
        f"This explanation may have up to {_chosen_size(why)}.",
        "muted",
    )


def plot_tradeoff(why: Explanation, ax: "Axes | None") -> "Axes":
    """Plot fidelity against size. Text and ground take the colours of the user's own style."""
    if not why.tradeoff:
        raise Error(
            "This explanation's size was not limited, so there is no trade to plot. Explain "
            'with whyso.Lime(complexity=5), or with the surrogate "tree" or "rules".'
        )
    require("plot", "A plot", "matplotlib")
    from matplotlib import pyplot, ticker

    if ax is None:
        _, ax = pyplot.subplots(figsize=(6, 3.6), layout="constrained")
    sizes = [point.size for point in why.tradeoff]
    fits = [point.fit for point in why.tradeoff]
    saved = [1 - point.loss for point in why.tradeoff]
    chosen, edits = _chosen_size(why), _measured_edits(why)
    ax.plot(sizes, fits, "o-", color=palette.SUPPORTS, label=f"R² on {edits}", zorder=3)
    ax.plot(sizes, saved, "s--", color=palette.OPPOSES, markersize=4, label="loss saved in fitting")
    ax.axvline(chosen, color=palette.GREY, linestyle=":", label=f"chosen: {chosen}")
    ax.set(xlabel=f"most {body_view(why).size_noun}", ylabel="fidelity")
    ax.set_ylim(min(0, *fits) - 0.04, 1.04)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return ax


def _measured_edits(why: Explanation) -> str:
    return "all edits" if why.run.stopped == "complete" else "held-out edits"


def _chosen_size(why: Explanation) -> int:
    return next(point.size for point in why.tradeoff if point.chosen)
