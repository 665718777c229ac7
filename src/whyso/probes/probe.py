"""`probe`."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from whyso.api.sources import locate
from whyso.attention.kinds import numbers
from whyso.core.errors import InputError, SettingError, quote, quote_all, require
from whyso.core.files import expand
from whyso.core.progress import Progress
from whyso.core.records import ResultWarning
from whyso.core.settings import check_count
from whyso.core.types import Indices
from whyso.core.version import versions_of
from whyso.data.holdout import SEEN, check_unseen
from whyso.data.splitting import held_out
from whyso.formatting import counted, percentage
from whyso.probes.blocks import Blocks
from whyso.probes.corpus import Corpus, key_of
from whyso.probes.figures import Figures
from whyso.probes.labelling import Labelling
from whyso.probes.reading import Sentence, sentences_of, with_test
from whyso.probes.result import Probe, Probing
from whyso.probes.store import Layer, Store
from whyso.probes.structural import RANK, Structure
from whyso.probes.verdict import verdict_of
from whyso.views.progress import new_progress

if TYPE_CHECKING:
    from whyso.models.hf.states import HiddenStates

Task = Labelling | Structure


def probe(
    model: Any,
    data: Any,
    *,
    annotation: str | Sequence[str] | None = None,
    test: Any = None,
    layers: int | Sequence[int] | str | None = None,
    text: str | None = None,
    encoding: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    device: str | None = None,
    seed: int = 0,
) -> Probing:
    """Tell what can be decoded from each layer of a transformer, beside the controls.

    Args:
        model: A hub name, a folder, (model, tokenizer) or a pipeline: an encoder or a decoder.
        data: A .conllu file, a treebank's folder, or a table with a label per text or per word.
        annotation: What to read, one or several. Of a table, a column. Of a treebank: "upos",
            "xpos", "deprel", "feats:NAME", "distance", "depth", or "tree" for those two; by
            default "upos" and "tree".
        test: Data to score on. By default a fifth is held out.
        layers: By default all. 0 is the embeddings, and -1 the last.
        text: A table's column of texts, or of words.
        cache: A folder that keeps the hidden states for later runs.
    """
    require("hf", "Probing", "torch", "transformers")
    seed = check_count("seed", seed, least=0)
    asked = [annotation] if isinstance(annotation, str) else annotation or []
    if not isinstance(asked, list | tuple) or not all(isinstance(each, str) for each in asked):
        raise SettingError(
            f'annotation is a name or a list of them, such as "upos", not {quote(annotation)}.'
        )
    data, test = with_test(data, test)
    if test is not None:
        test = next(each for each in reversed(with_test(test, None)) if each is not None)
    names, sentences = sentences_of(data, [*dict.fromkeys(asked)], text, encoding)
    parts = {"the data": sentences}
    if test is not None:
        tested, parts["the test data"] = sentences_of(test, names, text, encoding)
        if tested != names:
            raise InputError(
                f"The test data spells {quote_all(names)} otherwise. Rename its columns."
            )
    progress = new_progress(lasting=True)
    states = _states(model, device, progress)
    wanted, corpus, tokens = _layers(layers, len(states.widths)), Corpus(names), hashlib.sha256()
    with progress.step("Reading the data"):
        counts = [_read(corpus, own, source, states, tokens) for source, own in parts.items()]
    train, held, warnings = _split(corpus, counts, states.too_long, seed)
    tasks: dict[str, Task] = {
        name: Labelling(name, corpus, train, held, seed, own_test=test is not None)
        if name in corpus.tasks
        else Structure("distance" if name == "distance" else "depth", corpus, train, held, seed)
        for name in names
    }
    figures: list[list[dict[str, Figures]]] = []
    with nullcontext(cache) if cache else TemporaryDirectory(prefix="whyso-states-") as root:
        per_word = not all(each.pooled for each in tasks.values())
        store = Store(expand(root), corpus, tokens.hexdigest(), per_word=per_word)
        for trained, whose in ((True, "the model"), (False, "the untrained model")):
            with progress.step(f"Running {whose}", "sentences"):
                stored = store.layers(
                    states if trained else states.untrained(seed), wanted, progress
                )
            with progress.step(f"Probing {whose}", "layers"):
                progress.expect(len(wanted))
                figures.append([])
                for done, layer in enumerate(stored.values(), 1):
                    figures[-1].append(_measured(tasks, layer, train, held, trained))
                    progress.advance(done)
    probes, parse = {}, None
    for name, each in tasks.items():
        curves = each.curves(*([by_task[name] for by_task in own] for own in figures))
        best = int(np.argmax(next(iter(curves.values())).values))
        verdict = verdict_of(each.kind, curves, best, wanted)
        probes[name] = Probe(each.kind, curves, wanted[best], verdict, each.classes)
        parse = parse or (each.parse(best, wanted[best]) if isinstance(each, Structure) else None)
    return Probing(
        model=states.name,
        layers=tuple(wanted),
        probes=probes,
        parse=parse,
        trained=len(train),
        tested=len(held),
        unscored=corpus.unscored,
        warnings=(
            *warnings,
            *(w for each in tasks.values() for w in each.warnings),
        ),
        settings={"seed": seed, "pooling": "mean", "rank": RANK, "held_out": test is None},
        versions=versions_of(("scipy", "torch", "transformers")),
    )


def _states(model: Any, device: str | None, progress: Progress) -> "HiddenStates":
    from whyso.models.hf.states import HiddenStates

    if not isinstance(model, str | os.PathLike):
        return HiddenStates.of(model, device)
    with progress.step(f"Loading {os.fspath(model)}"):
        return HiddenStates.of(locate(os.fspath(model)), device)


def _layers(given: Any, count: int) -> list[int]:
    return sorted(numbers("layer", given, count) or range(count))


def _read(
    corpus: Corpus, sentences: Iterable[Sentence], source: str, states: "HiddenStates", tokens: Any
) -> int:
    """A sentence that the model cannot read whole, or that earlier data has, is only counted."""
    before, trained = len(corpus), set(corpus.keys)
    for sentence in sentences:
        labelled = corpus.needs_trees or any(map(any, (sentence.labels or {}).values()))
        fault = "it has no text" if not sentence.spans else None if labelled else "it has no label"
        fault = fault or (SEEN if key_of(sentence.text) in trained else None)
        found = sentence.fault or fault or states.aligned(sentence.text, sentence.spans)
        if isinstance(found, str):
            corpus.left_out[source, found].append(sentence.name)
        else:
            tokens.update(found.signature)
            corpus.add(sentence, source)
            corpus.unknown += found.unknown
    check_unseen(len(corpus) - before, len(corpus.left_out.get((source, SEEN), ())))
    if len(corpus) == before:
        reasons = [
            f"{len(rows):,} where {why}"
            for (what, why), rows in corpus.left_out.items()
            if what == source
        ]
        raise InputError(
            f"There is nothing to probe in {source}{': ' * bool(reasons)}{', '.join(reasons)}. "
            "Check the file, and the annotation with its letter case."
        )
    return len(corpus) - before


def _split(
    corpus: Corpus, counts: list[int], too_long: str, seed: int
) -> tuple[Indices, Indices, list[ResultWarning]]:
    """The training sentences are shuffled, as the online code needs."""
    keys, held = corpus.keys, np.arange(len(corpus)) >= counts[0]
    by_text = [task for task, per_word in corpus.per_word.items() if not per_word]
    strata = corpus.labels(by_text[0])[corpus.bounds[:-1]].tolist() if by_text else None
    warnings = list[ResultWarning]()
    if len(counts) == 1:
        held = held_out(keys, strata, seed)
    if long := sum(len(rows) for (_, why), rows in corpus.left_out.items() if too_long in why):
        message = f"{counted(long, 'sentence')} did not fit the model, and had to be left out."
        warnings.append(ResultWarning("too-long", message))
    if (unknown := corpus.unknown / corpus.bounds[-1]) > 0.05:
        message = (
            f"The model cannot spell {percentage(unknown, 0)} of the words, and reads them all "
            "alike. Use a model of this language."
        )
        warnings.append(ResultWarning("unknown-token", message))
    return (
        np.random.default_rng(seed).permutation(np.flatnonzero(~held)),
        np.flatnonzero(held),
        warnings,
    )


def _measured(
    tasks: dict[str, Task], layer: Layer, train: Indices, held: Indices, trained: bool
) -> dict[str, Figures]:
    found: dict[str, Figures] = {}
    for pooled in {each.pooled for each in tasks.values()}:
        own = Blocks(layer, train, pooled)
        tested = Blocks(layer, held, pooled, like=own)
        alike = {name: each for name, each in tasks.items() if each.pooled == pooled}
        found |= {name: each.measure(own, tested, trained=trained) for name, each in alike.items()}
        del own, tested
    return found
