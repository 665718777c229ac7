"""Why a row is suspect: the words that speak for another label, and similar rows that have it."""

from collections.abc import Iterator

import numpy as np

from whyso.core.records import value_text
from whyso.core.types import Float32s, Indices, Span
from whyso.label_errors.features import term_features
from whyso.label_errors.reading import LabelledData, shown_text
from whyso.label_errors.result import Cue, SimilarRow, Suspect
from whyso.label_errors.scoring import NONE
from whyso.label_errors.terms import fields_of, presence_matrix, read_terms, term_spans

_WORDS, _SIMILAR = 5, 3
_MIN_Z = 1.0
_MIN_LIFT = 1.5  # How much commoner a cue is under the suggested label.
_POSTINGS = 20_000  # Similar rows are sought through a row's rarest terms, up to so many entries.
_CANDIDATES = 50
_MIN_SIMILARITY = 0.05


class EvidenceIndex:
    """The terms of the labelled rows. Duplicates that have one label are one entry."""

    def __init__(self, data: LabelledData, groups: Indices) -> None:
        self._data = data
        kept = np.flatnonzero(data.labels != NONE)
        pairs = groups[kept] * len(data.names) + data.labels[kept]
        _, firsts, entries = np.unique(pairs, return_index=True, return_inverse=True)
        self._entries = np.full(len(groups), NONE)
        self._entries[kept], self._rows = entries, kept[firsts]
        self._labels = data.labels[self._rows]
        terms = read_terms([data.examples[row].input for row in self._rows])
        terms = [each for each in terms if each.kind != "overlap"]
        self._terms = [(each.field, name, each.kind) for each in terms for name in each.names]
        features = term_features(terms)
        self._vectors = features.rows.multiply(features.idf).tocsr()
        self._idf = features.idf
        self._postings = self._vectors.tocsc()
        shape = len(firsts), len(data.names)
        by_label = presence_matrix(np.arange(shape[0]), self._labels, shape)
        self._counts = (features.presence.T @ by_label).tocsr()  # (terms, labels)
        self._sizes = np.bincount(self._labels)

    def suspect(self, row: int, suggested: int, score: float) -> Suspect:
        """Return a row with the evidence for the suggested label."""
        entry = self._entries[row]
        own = slice(*self._vectors.indptr[entry : entry + 2])
        terms = self._vectors.indices[own].astype(np.intp)
        words = (*self._cues(row, terms, suggested),)
        similar = (*self._similar(terms, self._vectors.data[own], suggested),)
        record = self._data.describe(row)
        return Suspect(*record, score, self._data.names[suggested], words, similar)

    def _cues(self, row: int, terms: Indices, suggested: int) -> Iterator[Cue]:
        """Yield the terms whose log odds ratios speak most for that label. None overlap."""
        given, item = self._data.labels[row], self._data.examples[row].input
        counts = self._counts[terms].toarray()
        pro, con = counts[:, suggested], counts[:, given] - 1
        sizes = self._sizes[suggested], self._sizes[given] - 1
        # One imagined row with the term, and one without, are shared by the labels' sizes.
        prior = (sizes[0] + 1) / (sum(sizes) + 2)
        cells = np.array([pro, sizes[0] - pro, con, sizes[1] - con], dtype=float)
        cells += np.array([prior, prior, 1 - prior, 1 - prior])[:, None]
        ratios = np.log(cells[0] * cells[3] / (cells[1] * cells[2]))
        z = ratios / np.sqrt((1 / (cells + 0.5)).sum(axis=0))
        speaks = (z >= _MIN_Z) & (pro * sizes[1] >= _MIN_LIFT * con * sizes[0])
        (text, starts), values = shown_text(item), fields_of(item)
        spans = {k: term_spans(x) for k, x in values.items() if isinstance(x, str)}
        taken: list[Span] = []
        # A common word can have a large z-score and say little, so its ratio and IDF count too.
        for at in np.argsort(-z * ratios.clip(0) * self._idf[terms], kind="stable"):
            field, name, kind = self._terms[terms[at]]
            if not speaks[at] or (kind == "text" and name not in spans.get(field, ())):
                continue
            whole = values[field] if kind == "text" else value_text(values[field])
            start, end = spans[field][name] if kind == "text" else (0, len(whole))
            span = starts[field] + start, starts[field] + end
            if any(span[0] < b and a < span[1] for a, b in taken):
                continue
            taken.append(span)
            about = "=" if name.startswith("=") else "≈"
            shown = whole[start:end] if kind == "text" else f"{field} {about} {whole}"
            shown = shown.encode(errors="replace").decode()
            yield Cue(shown, span if span[1] <= len(text) else None, int(pro[at]), int(con[at]))
            if len(taken) == _WORDS:
                return

    def _similar(self, terms: Indices, weights: Float32s, suggested: int) -> Iterator[SimilarRow]:
        if not len(terms):
            return
        lengths = self._postings.indptr[terms + 1] - self._postings.indptr[terms]
        rarest = np.argsort(lengths, kind="stable")
        rarest = rarest[: max(1, int(np.searchsorted(lengths[rarest].cumsum(), _POSTINGS)))]
        postings = self._postings[:, terms[rarest]]
        products = postings.data * np.repeat(weights[rarest], lengths[rarest])
        is_offered = self._labels[postings.indices] == suggested
        found, places = np.unique(postings.indices[is_offered], return_inverse=True)
        if len(found) > _CANDIDATES:
            rough = np.bincount(places, products[is_offered])
            found = np.sort(found[np.argpartition(-rough, _CANDIDATES)[:_CANDIDATES]])
        cosines = self._vectors[found][:, terms] @ weights
        for at in np.argsort(-cosines, kind="stable")[:_SIMILAR]:
            if (cosine := round(min(float(cosines[at]), 1), 4)) >= _MIN_SIMILARITY:
                yield SimilarRow(*self._data.describe(int(self._rows[found[at]])), cosine)
