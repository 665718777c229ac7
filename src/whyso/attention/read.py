"""`read_attention`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from whyso.api.sources import locate
from whyso.api.warnings import unread_text
from whyso.attention import kinds as readings
from whyso.attention.kinds import HeadSelection
from whyso.attention.result import KINDS, Attention, Map
from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote, require, unknown_choice
from whyso.core.internals import AttentionCapture, AttentionShape, Part
from whyso.core.locks import lock_for
from whyso.core.records import Field, ResultWarning
from whyso.core.segments import Segments
from whyso.core.types import Input, Label
from whyso.core.version import versions_of
from whyso.views.progress import new_progress

if TYPE_CHECKING:
    from whyso.models.hf.internals.reader import AttentionReader

MAX_WEIGHTS = 500_000_000
_FEWER = "Select fewer layers or kinds, or give a shorter text."


def read_attention(
    model: Any,
    input: Input,
    kind: str | Sequence[str] = "raw",
    *,
    layers: int | Iterable[int] | str | None = None,
    heads: int | Iterable[int] | str | None = None,
    merge_heads: bool = False,
    part: str = "auto",
    output: str | None = None,
    ablate: bool = False,
    target: Label | None = None,
    device: str | None = None,
) -> Attention:
    """Read where each position of a transformer looks.

    Args:
        model: A hub name, a folder, (model, tokenizer) or a pipeline. It needs no head.
        input: A text, or a pair.
        kind: "raw", "effective", "norm", "residual-norm", "rollout" or "alti"; a list of them;
            or "all" for each that this model and selection allow.
        layers: A number or several, as the model counts them, or a text such as "0,3-5,-1".
        heads: Likewise.
        merge_heads: Average the heads. Under "norm", their vectors are added first.
        part: Of an encoder-decoder: "encoder" (what "auto" picks), "decoder" or "cross".
        output: The text that its decoder reads. By default, what the model writes.
        ablate: Also switch each selected head off in turn, and measure the prediction.
        target: The label, or the next token, to measure. By default, the predicted one.
        device: Where a model given by name runs. By default a GPU, where there is one.

    Raises:
        whyso.Error: With the cause and the way out.
    """
    if isinstance(input, list):
        raise InputError("Attention is read for one input. Give a text, or a tuple for a pair.")
    document = Document.of(input)
    kinds = _kinds_of(kind)
    layers, heads = readings.numbers("layer", layers, None), readings.numbers("head", heads, None)
    if target is not None and not ablate:
        raise SettingError(
            "Attention is the same for every target. Add ablate=True, or leave it out."
        )
    reader, progress = _reader_of(model, device, predicts=ablate), new_progress()
    with progress.step("Reading attention"), lock_for(reader.model):
        reading, subject = reader.model.read(document), reader.model.subject(document, 0)
        selection = HeadSelection.of(
            subject.shapes, _part(part, subject.shapes), layers, heads, merge_heads
        )
        if output is not None and (selection.part == "self" or not isinstance(output, str)):
            raise SettingError("`output` is a text for an encoder-decoder's decoder. Leave it out.")
        if output is not None and selection.part == "encoder" and not ablate:
            raise SettingError('An encoder never sees `output`. Add part="cross" or "decoder".')
        if output is not None and reader.info:
            raise SettingError("A classifier's decoder reads the input itself. Leave `output` out.")
        if selection.part != "self" and (selection.part != "encoder" or ablate):
            subject.set_output(output)
        queries = (
            subject.tokens if selection.part in ("self", "encoder") else subject.decoder_tokens
        )
        if selection.part == "cross":
            queries = subject.output_tokens or queries
        keys = subject.decoder_tokens if selection.part == "decoder" else subject.tokens
        _check_size(kinds, selection, len(queries) * len(keys))

        job = _Kinds(kinds, selection, optional=kind in ("all", ["all"], ("all",)))
        capture = subject.capture(job.wanted(), readings.depth_for(kinds))
        try:
            maps = job.read(capture)
        except MemoryError:
            raise InputError(f"There is too little memory for these weights. {_FEWER}") from None
        found = {layer.number for layer in capture.layers if layer.part == selection.part}
        numbers = tuple(number for number in selection.layers if number in found)
        ablation = None
        if ablate:
            from whyso.models.hf.internals.ablation import ablate as run

            progress.expect(len(numbers) * len(selection.heads))
            chosen = (selection.part, numbers, selection.heads)
            ablation = run(
                subject, reader.info, reader.model.tokenizer, target, *chosen, progress.advance
            )

    fields = Segments(document, (), "token", windows=reading.windows).fields()
    looks_back = not next(iter(maps.values())).weights[:, :, 0, 1:].any()
    query = len(queries) - 1 if looks_back else 0
    if selection.part == "cross":
        query = next((at for at, token in enumerate(queries) if not token.special), 0)
    return Attention(
        kind=next(iter(maps)),
        part=selection.part,
        unit="token",
        fields=fields if subject.output is None else (*fields, Field("output", subject.output)),
        tokens=keys,
        queries=queries,
        query=query,
        layers=numbers,
        heads=selection.heads,
        maps=maps,
        ablation=ablation,
        warnings=(
            *unread_text(document, reading),
            *reading.warnings,
            *job.skipped,
            *_about_effective(maps, capture),
        ),
        model=reader.model.info.name,
        versions=versions_of(reader.model.info.provenance.libraries),
    )


def _kinds_of(given: object) -> tuple[str, ...]:
    """Effective attention brings raw along, since the rest of it is their difference."""
    listed = list(given) if isinstance(given, list | tuple) and given else [given]
    kinds: list[Any] = list(KINDS) if listed == ["all"] else listed
    for kind in kinds:
        readings.check_kind(kind)
    return tuple(dict.fromkeys([*kinds, *["raw"] * ("effective" in kinds)]))


def _reader_of(model: Any, device: str | None, *, predicts: bool) -> "AttentionReader":
    """Load the model, if it is given by name."""
    require("hf", "Reading attention", "torch", "transformers")
    from whyso.models.hf.internals.reader import AttentionReader

    source = locate(os.fspath(model)) if isinstance(model, str | os.PathLike) else model
    if isinstance(source, str):
        with new_progress().step(f"Loading {source}"):
            return AttentionReader.of(source, device, predicts=predicts)
    if device:
        raise SettingError("device is for a model given by name. Move your own model instead.")
    return AttentionReader.of(source, None, predicts=predicts)


class _Kinds:
    """Reads several kinds from one pass. With `optional`, one that cannot be had is passed over."""

    def __init__(self, kinds: Sequence[str], selection: HeadSelection, *, optional: bool) -> None:
        self._kinds, self._selection, self._optional = list(kinds), selection, optional
        self.skipped: list[ResultWarning] = []

    def wanted(self) -> set[tuple[Part, int]]:
        return {layer for each in self._each(self._selection.wanted).values() for layer in each}

    def read(self, capture: AttentionCapture) -> dict[str, Map]:
        return self._each(lambda kind: readings.read(kind, capture, self._selection))

    def _each(self, work: Any) -> dict[str, Any]:
        done = {}
        for kind in self._kinds:
            try:
                done[kind] = work(kind)
            except (ModelError, SettingError) as error:
                if not self._optional or kind == "raw":
                    raise
                if isinstance(error, ModelError):
                    self.skipped.append(ResultWarning("kind-refused", str(error)))
        self._kinds = list(done)
        return done


def _part(given: object, shapes: Mapping[Part, AttentionShape]) -> Part:
    for part in shapes:
        if given in ("auto", part):
            return part
    if "self" in shapes and given in ("encoder", "decoder", "cross"):
        raise SettingError(f"The part {quote(given)} is for an encoder-decoder. Leave it out.")
    raise unknown_choice("part", given, shapes)


def _check_size(kinds: Sequence[str], selection: HeadSelection, cells: int) -> None:
    # Every head of a selected layer is captured, whichever are kept.
    per_head = sum(kind not in readings.ALL_HEADS for kind in kinds) * len(selection.heads)
    count = cells * len(selection.layers) * max(per_head, selection.shapes[selection.part].heads)
    if count > MAX_WEIGHTS:
        raise InputError(
            f"That would be {count:,} weights, and the limit is {MAX_WEIGHTS:,}. {_FEWER}"
        )


def _about_effective(maps: Mapping[str, Map], capture: AttentionCapture) -> Iterator[ResultWarning]:
    sizes = maps["effective"].null_size if "effective" in maps else None
    if sizes is not None and not sizes.any():
        yield readings.equals_raw(capture)
