"""The trade between a surrogate's fidelity and its size, on matplotlib axes."""

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from whyso.core.explanation import Explanation
from whyso.views import palette
from whyso.views.explanation.sizes import Sizes


def draw_tradeoff(why: Explanation, sizes: Sizes, ax: Axes | None) -> Axes:
    """Text and ground take the colours of the user's own style."""
    if ax is None:
        _, ax = pyplot.subplots(figsize=(6, 3.6), layout="constrained")
    xs = [each.size for each in why.tradeoff]
    fits, saved = [each.fit for each in why.tradeoff], [1 - each.loss for each in why.tradeoff]
    ax.plot(xs, fits, "o-", color=palette.SUPPORTS, label=f"R² on {sizes.edits}", zorder=3)
    ax.plot(xs, saved, "s--", color=palette.OPPOSES, markersize=4, label="loss saved in fitting")
    (chosen,) = (each.size for each in why.tradeoff if each.chosen)
    ax.axvline(chosen, color=palette.GREY, linestyle=":", label=f"chosen: {chosen}")
    ax.set(xlabel=f"most {sizes.noun}", ylabel="fidelity", ylim=(min(0, *fits) - 0.04, 1.04))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return ax
