"""The options that describe a model, which are those of `whyso.model` and `whyso.Endpoint`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from typer import Option

from whyso.cli import options
from whyso.cli.inputs import named_values
from whyso.cli.messages import tell
from whyso.cli.options import option
from whyso.core.errors import SettingError, quote_all
from whyso.models.hosted.endpoint import Endpoint, is_address

if TYPE_CHECKING:
    from whyso.api.sources import Origin
    from whyso.core.model import Model

DEFAULT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DEFAULT_IMAGE_MODEL = "microsoft/resnet-50"
SOURCES = "A hub name, a folder, a .skops file, a glass box's .json, file.py:name or an address."
_TASKS = ("single-label", "multi-label", "regression", "generation", "similarity")


def or_default(names: list[str] | str | None, default: str = DEFAULT_MODEL) -> list[str]:
    """The models that were named, or else the default, which is then announced."""
    if names is None or names == []:
        tell(f"no --model given, so using {default}")
        return [default]
    return [names] if isinstance(names, str) else names


@dataclass(frozen=True)
class ModelOptions:
    HEADING: ClassVar[str] = "About the model"

    labels: Annotated[
        str | None,
        option("A,B", "Names for its scores, or zero-shot candidates. OWN=NEW renames one."),
    ] = None
    task: Annotated[str | None, option("KIND", "Where it does not say.", *_TASKS)] = None
    threshold: Annotated[float | None, option("N", "The score from which a label is decided.")] = (
        None
    )
    hypothesis_template: Annotated[
        str | None, option("TEXT", 'For zero-shot, as in "This example is {}.".')
    ] = None
    template: Annotated[
        str | None, option("TEXT", "Its prompt, with {text} in it. With --labels, it classifies.")
    ] = None
    max_tokens: Annotated[
        int | None,
        option("N", "The most that it writes; by default 40, or in a hosted chat 1,024."),
    ] = None
    batch_size: Annotated[int | None, option("N", "The most inputs per call.")] = None
    mask_token: Annotated[str | None, option("TEXT", "What stands in for a masked word.")] = None
    stand_in: Annotated[
        list[str] | None,
        option("NAME=VALUE", "What a field becomes when it is left out. Can be repeated."),
    ] = None
    device: options.Device = None
    windows: Annotated[
        bool, Option("--windows", help="Read a text that is over its limit in windows.")
    ] = False
    full_precision: Annotated[
        bool, Option("--full-precision", help="Never score edits in 16 bits.")
    ] = False
    trusted: Annotated[
        list[str] | None,
        option("TYPE", "A type in a .skops file that you vouch for. Can be repeated."),
    ] = None
    served_model: Annotated[str | None, option("NAME", "Its name on a server.")] = None
    cache: Annotated[
        Path | None, option("PATH", "Keep a server's answers in this file, to reuse.")
    ] = None
    concurrency: Annotated[
        int | None, option("N", "The most requests to a server at a time; by default 4.")
    ] = None

    def load(self, names: list[str]) -> "dict[str, Model]":
        """The models, by names that may be shown: an address may hold a secret."""
        from whyso.api.sources import model
        from whyso.comparison.compare import unique_names

        loaded = [*map(model, self.origins(names))]
        pairs = zip(names, loaded, strict=True)
        shown = [own.info.name if own.info.runtime.remote else name for name, own in pairs]
        return dict(zip(unique_names(None, shown), loaded, strict=True))

    def load_one(self, name: str) -> "Model":
        return self.load([name]).popitem()[1]

    def origins(self, names: list[str]) -> "list[Origin | Model]":
        """What `whyso.model` takes, checked. Nothing slow is loaded yet."""
        from whyso.api.kinds import from_object
        from whyso.api.sources import Origin
        from whyso.models.labels import as_labels
        from whyso.models.options import ModelOptions

        server = {
            "--served-model": self.served_model,
            "--cache": self.cache,
            "--concurrency": self.concurrency,
        }
        if (stray := options.given(server)) and not any(map(is_address, names)):
            raise SettingError(f"{quote_all(stray)} is for a --model that is a server's address.")
        listed = [name.strip() for name in self.labels.split(",")] if self.labels else []
        pairs = [[part.strip() for part in name.split("=", 1)] for name in listed]
        # A label may hold an equals sign itself, as "<=50K" does.
        renames = bool(pairs) and all(re.fullmatch(r"[^=]*[^=<>!]=.+", name) for name in listed)
        declared = ModelOptions(
            labels=as_labels(listed) if listed and not renames else None,
            renamed=dict(pairs) if renames else None,
            task=self.task,  # type: ignore[arg-type]
            threshold=self.threshold,
            hypothesis_template=self.hypothesis_template,
            template=self.template,
            max_tokens=self.max_tokens,
            batch_size=self.batch_size,
            mask_token=self.mask_token,
            stand_ins=named_values(self.stand_in) if self.stand_in else None,
            device=self.device,
            windows=self.windows,
            full_precision=self.full_precision,
        )
        reach: dict[str, Any] = options.given(
            {"cache": self.cache, "concurrency": self.concurrency}
        )
        return [
            from_object(Endpoint(name, self.served_model, **reach), declared)
            if is_address(name)
            else Origin.of(name, declared, self.trusted or ())
            for name in names
        ]
