"""The options that describe a model, which are those of `whyso.model` and `whyso.Endpoint`."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from whyso.cli import options
from whyso.cli.commands import option, option_field, option_group
from whyso.cli.inputs import parse_named_values
from whyso.cli.outputs import print_note
from whyso.core.errors import SettingError, quote, quote_all
from whyso.models import options as library
from whyso.models.hosted.endpoint import Endpoint, is_address
from whyso.models.labels import as_labels

if TYPE_CHECKING:
    from whyso.api.sources import Origin
    from whyso.core.model import Model

DEFAULT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DEFAULT_IMAGE_MODEL = "microsoft/resnet-50"
SOURCES = (
    "a Hugging Face Hub name, a folder, a .skops file, a glass box's .json, file.py:name, a "
    "server's URL, or a name that a plug-in accepts"
)
DEFAULT_HELP = "Default: a DistilBERT sentiment classifier."
# Each option for a server, with its name in `Endpoint`.
_ENDPOINT_SETTINGS = {
    "served_model": "model",
    "key_env": "key_env",
    "request_header": "headers",
    "extra_body": "extra_body",
    "request_timeout": "timeout",
    "cache": "cache",
    "concurrency": "concurrency",
}

transformer_option = option(
    "--model SOURCE",
    f"The transformer: a Hugging Face Hub name, a folder or file.py:name. {DEFAULT_HELP}",
)


@dataclass(frozen=True)
class ModelFlags:
    """What the user declared about the models of a command, as it was typed."""

    labels: str | None = option_field(
        "A,B",
        "The names of the model's scores, in order; OLD=NEW pairs that rename its labels; or the "
        "labels that a zero-shot or language model chooses from. Default: the model's own.",
    )
    task: str | None = option_field(
        "KIND", "The model's task. Default: inferred from the model.", choices=library.TASKS
    )
    threshold: float | None = option_field(
        "N",
        "The score from which a label counts as predicted. Default: the highest score wins, or "
        "0.5 for a multi-label model.",
        type=float,
    )
    hypothesis_template: str | None = option_field(
        "TEXT",
        'For an entailment model: the hypothesis that makes it zero-shot, as in "It is about {}.", '
        "where {} stands for each of --labels.",
    )
    template: str | None = option_field(
        "TEXT",
        "For a language model: the prompt, where {text} stands for the input; or a list of chat "
        "messages in JSON. With --labels, the model is used as a classifier.",
    )
    verdict: str | None = option_field(
        "WHERE",
        "For a judge that reasons first or answers in JSON: where its verdict is. Give a JSON key "
        "such as result.winner, a pattern such as 'Winner: (A|B)', or a function of the reply as "
        "file.py:name. It is one of --labels, or else a number or a boolean.",
    )
    pairwise: str | None = option_field(
        "LABEL=FIELD,...",
        "For a pairwise judge: the field that each label points at, as in A=old,B=new. The two are "
        "swapped, to test whether the same one wins. Default: found by usual names, unless this is "
        "none.",
    )
    max_tokens: int | None = option_field(
        "N",
        "For a language model: the most tokens to write. Default: 40, or 1,024 for a judge and in "
        "a hosted chat.",
        type=int,
    )
    batch_size: int | None = option_field(
        "N", "The most inputs in one batch. Default: 64 for a function, else automatic.", type=int
    )
    mask_token: str | None = option_field(
        "TEXT", "The text that replaces a masked feature. Default: the model's own, or UNKWORDZ."
    )
    stand_in: Sequence[str] | None = option_field(
        "NAME=VALUE",
        "The value that a named field takes when it is left out. Default: null, or an empty text.",
        multiple=True,
    )
    device: str | None = option_field("NAME", options.DEVICE_HELP)
    revision: str | None = option_field(
        "NAME", "For a hub name: the branch, tag or commit. Default: the main branch."
    )
    dtype: str | None = option_field(
        "NAME", "For a transformer: its number format, such as bfloat16. Default: float32."
    )
    device_map: str | None = option_field(
        "NAME", "For a transformer: spread it over devices, as with auto. Default: one device."
    )
    windows: bool = option_field(
        "", "For a transformer: read a text that is too long in windows, instead of truncating it."
    )
    full_precision: bool = option_field(
        "", "For a transformer: never score edits in 16 bits, even where that would be faster."
    )
    trusted: Sequence[str] | None = option_field(
        "TYPE", "For a .skops file: a further type that is safe to load from it.", multiple=True
    )
    allow_pickle: bool = option_field(
        "", "Load a pickle, such as a SetFit model's head. It can run any code, so trust it first."
    )
    served_model: str | None = option_field("NAME", "For a server: the model's name there.")
    key_env: str | None = option_field(
        "VARIABLE", "For a server: the variable that holds its key. Default: WHYSO_API_KEY."
    )
    request_header: Sequence[str] | None = option_field(
        "NAME:VALUE", "For a server: one more header for each request.", multiple=True
    )
    extra_body: Sequence[str] | None = option_field(
        "NAME=VALUE",
        "For a server: one more field for each request, as in reasoning_effort=low. The value may "
        "be JSON, and null leaves the field out.",
        multiple=True,
    )
    request_timeout: float | None = option_field(
        "SECONDS", "For a server: how long it may stay silent. Default: 60.", type=float
    )
    cache: Path | None = option_field(  # noqa: RUF009 (it returns a dataclasses.field)
        "PATH", "For a server: store its answers in this file, and reuse them.", type=Path
    )
    concurrency: int | None = option_field(
        "N", "For a server: the most requests at a time. Default: 4.", type=int
    )

    def load(self, names: list[str]) -> "dict[str, Model]":
        """Load the models, keyed by names that are safe to show: a URL may hold a secret."""
        from whyso.api.sources import model
        from whyso.comparison.compare import unique_names

        models = [*map(model, self.sources(names))]
        shown = [
            loaded.info.name if loaded.info.runtime.remote else name
            for name, loaded in zip(names, models, strict=True)
        ]
        return dict(zip(unique_names(None, shown), models, strict=True))

    def load_one(self, name: str) -> "Model":
        """Load a single model."""
        return self.load([name]).popitem()[1]

    def sources(self, names: list[str]) -> "list[Origin | Model]":
        """Check the options, and return what `whyso.model` takes. Nothing slow is loaded yet."""
        from whyso.api.kinds import from_object
        from whyso.api.sources import Origin

        values = asdict(self)
        trusted = values.pop("trusted") or ()
        server = options.without_unset({name: values.pop(name) for name in _ENDPOINT_SETTINGS})
        if server and not any(map(is_address, names)):
            unused = quote_all(f"--{name.replace('_', '-')}" for name in server)
            raise SettingError(f"{unused} is for a --model that is a server's address.")
        settings = _endpoint_settings(server)
        values |= _parse_labels(values.pop("labels"))
        values["stand_ins"] = parse_named_values(values.pop("stand_in") or ()) or None
        values["template"] = _parse_template(values["template"])
        values["pairwise"] = _parse_pairwise(values["pairwise"])
        declared = library.ModelOptions(**values)
        return [
            from_object(Endpoint(name, **settings), declared)
            if is_address(name)
            else Origin.of(name, declared, trusted)
            for name in names
        ]


model_options = option_group(ModelFlags, "About the model")


def use_default_model(name: str = DEFAULT_MODEL) -> str:
    """Tell the user which model is used since none was named, and return its name."""
    print_note(f"no --model given, so using {name}")
    return name


def model_files(*names: str | None) -> list[Path | None]:
    """Return the file or folder behind each value of --model, or None where there is none."""
    from whyso.api.sources import Origin

    return [Origin.of(name, library.ModelOptions(), ()).path for name in names if name]


def _endpoint_settings(given: dict[str, Any]) -> dict[str, Any]:
    """Return the options for a server as the arguments of `Endpoint`."""
    settings = {_ENDPOINT_SETTINGS[name]: value for name, value in given.items()}
    if "headers" in settings:
        settings["headers"] = _split_pairs(settings["headers"], ":", "--request-header")
    if "extra_body" in settings:
        fields = _split_pairs(settings["extra_body"], "=", "--extra-body")
        settings["extra_body"] = {name: _parse_field(name, text) for name, text in fields.items()}
    return settings


def _split_pairs(pairs: Sequence[str], separator: str, flag: str) -> dict[str, str]:
    """Return the values by name. The error quotes none, since they may be secret."""
    parts = [pair.partition(separator) for pair in pairs]
    values = {name.strip(): value for name, found, value in parts if found and name.strip()}
    if len(values) < len(pairs) or any(name.startswith("{") for name in values):
        raise SettingError(f"Give {flag} as NAME{separator}VALUE, and each name once.")
    return values


def _parse_field(name: str, text: str) -> Any:
    """Return the value that a text is in JSON, or else the text, unless it was meant as JSON."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError):
        if text.lstrip().startswith(("{", "[")):
            raise SettingError(
                f"The value of --extra-body {quote(name)} is not valid JSON. Put its names and "
                "texts in double quotes, and protect those from the shell."
            ) from None
        return text


def _parse_template(text: str | None) -> Any:
    """Return --template as chat messages where it begins as a list of them, and else as it is."""
    if text is None or not re.match(r'\s*\[\s*\{\s*"(?:role|content)"', text):
        return text
    try:
        return json.loads(text, strict=False)
    except ValueError as error:
        raise SettingError(f"The messages of --template are not valid JSON ({error}).") from None


def _parse_pairwise(text: str | None) -> dict[str, str] | None:
    """Return --pairwise as the library's option. A label may hold an equals sign."""
    if text in (None, "none"):
        return {} if text else None
    pairs = [pair.rpartition("=") for pair in str(text).split(",")]
    named = {label.strip(): field.strip() for label, _, field in pairs}
    if len(named) < len(pairs) or "" in named:
        raise SettingError(
            f"Give --pairwise as in A=answer_a,B=answer_b, each label once, not {quote(text)}."
        )
    return named


def _parse_labels(text: str | None) -> dict[str, Any]:
    """Return --labels as the library's option `labels`, or as `renamed` if it holds pairs."""
    if not text:
        return {}
    names = [name.strip() for name in text.split(",")]
    # A label may hold an equals sign itself, as "<=50K" does.
    if not all(re.fullmatch(r"[^=]*[^=<>!]=.+", name) for name in names):
        return {"labels": as_labels(names)}
    pairs = [name.split("=", 1) for name in names]
    return {"renamed": {old.strip(): new.strip() for old, new in pairs}}
