"""The options that are settings of a method. Each has the name of the method's own field."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from whyso.cli import options
from whyso.cli.commands import combine, option, option_field, option_group
from whyso.cli.inputs import parse_named_values, parse_value
from whyso.core.errors import SettingError, quote
from whyso.methods.registry import by_names

if TYPE_CHECKING:
    from whyso.methods.base import AnyMethod

_HEADING = "Settings of a method"
_SETTING_HELP = (
    "Any setting of the method by name, such as a plug-in's own. VALUE is a text, unless it is a "
    "number, true, false or null."
)


@dataclass(frozen=True)
class MethodFlags:
    """The settings of whyso's own methods. None leaves a setting at the method's default."""

    scale: str = option_field(
        "NAME",
        f"{options.SCALE_HELP} A generated text has log-probability and contrast.",
        default="auto",
        choices=(*options.SCALES, *options.TEXT_SCALES),
    )
    surrogate: str | None = option_field(
        "NAME",
        "For lime: the readable model that is fitted to the model's answers. Default: linear.",
        choices=("linear", "tree", "rules"),
    )
    complexity: str | None = option_field(
        "N",
        'For lime: the most features, tree levels or rules of the surrogate; or "penalty", to '
        "choose the size by --penalty. Default: every feature, 3 levels or 4 rules.",
    )
    penalty: float | None = option_field(
        "N",
        "For lime: the loss that each feature, tree level or rule must save to be kept, as a share "
        "of a constant's loss. Default: none, or 0.01 with --complexity penalty.",
        type=float,
    )
    selection: str | None = option_field(
        "NAME",
        "For lime: how a linear surrogate of limited size picks its features. Default: "
        "forward-selection.",
        choices=("forward-selection", "k-lasso", "highest-weights"),
    )
    proximity: Sequence[str] | None = option_field(
        "NAME",
        "For lime: how an edit's closeness to the input is measured. Several are multiplied. "
        "Default: cosine.",
        choices=("cosine", "embedding", "metadata"),
        multiple=True,
    )
    width: float | None = option_field(
        "N",
        "For lime: the width of the proximity kernel. Default: 25, or 50 for metadata.",
        type=float,
    )
    fidelity: str | None = option_field(
        "NAME",
        "For lime: the loss that the surrogate minimises. Default: blended-loss for a classifier's "
        "log-odds on a short text, and otherwise squared-error.",
        choices=("squared-error", "absolute-error", "log-loss", "blended-loss"),
    )
    refine: bool = option_field(
        "",
        "For lime: add pairs, group the words of a long text, and mend a failed check. Default: "
        "only with no --method, --unit or other setting.",
    )
    layers: str | None = option_field(
        "LIST",
        "For the attention methods: the layers to read, counted from 0, as in 0,3-5,-1. Default: "
        "the last, or all for rollout and alti.",
    )
    heads: str | None = option_field(
        "LIST", "For the attention methods: the heads to read, as in 0,3-5,-1. Default: all."
    )
    steps: int | None = option_field(
        "N",
        "For integrated-gradients: the points on the path. Default: as many as --tolerance needs.",
        type=int,
    )
    baseline: str | None = option_field(
        "TOKEN",
        "For integrated-gradients: the token that the path starts from, as mask, pad, unk or an "
        "entry of the vocabulary. Default: the first of those three that the model has.",
    )
    tolerance: float | None = option_field(
        "N",
        "For integrated-gradients: the error allowed in the sum of the weights, as a share of the "
        "change in the score. Default: 0.01.",
        type=float,
    )
    pairs: int | None = option_field(
        "N", "For interactions: the most pairs of features to report. Default: 10.", type=int
    )
    precision: float | None = option_field(
        "N",
        "For anchor: the share of edits in which the decision must stay the same. Default: 0.95.",
        type=float,
    )
    candidates: int | None = option_field(
        "N",
        "For counterfactual with --removal fill: the replacements to try per word. Default: 20.",
        type=int,
    )
    confidence: float | None = option_field(
        "N",
        "For sufficient: the share of the decision's probability that the chosen features must "
        "keep on their own. Default: 0.9.",
        type=float,
    )

    def settings(self, pairs: Sequence[str] | None) -> dict[str, Any]:
        """Return the settings that were given, as these options or as `pairs` of --setting."""
        values = asdict(self) | {
            "scale": None if self.scale == "auto" else self.scale,
            "refine": self.refine or None,
            "complexity": self.complexity and parse_value(self.complexity),
            "proximity": tuple(self.proximity) if self.proximity else None,
        }
        settings = options.without_unset(values)
        for name, value in parse_named_values(pairs or ()).items():
            if (key := name.replace("-", "_")) in settings:
                raise SettingError(f"The setting {quote(name)} is given twice. Give it once.")
            settings[key] = value
        return settings


setting_option = option("--setting NAME=VALUE", _SETTING_HELP, multiple=True)
method_options = combine(
    option_group(MethodFlags, _HEADING),
    option("--setting NAME=VALUE", _SETTING_HELP, multiple=True, heading=_HEADING),
)


def make_methods(names: list[str], settings: dict[str, Any]) -> "list[AnyMethod] | list[str]":
    """Make the methods. With no settings the names stay, so that "auto" can suit the model."""
    return by_names(names, **settings) if settings else names
