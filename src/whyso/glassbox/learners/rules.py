"""A falling rule list (Wang and Rudin 2015), grown a rule at a time from mined conditions."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import betaln

from whyso.core.types import Floats, Indices
from whyso.glassbox.learners.corpus import Corpus, Table, ones_at
from whyso.glassbox.structures import WordRule, WordRules

_WORDS = 400
_PAIRS = 1_000  # Of each kind.
_LACKED = 20  # Words whose absence alone is a condition.
_TRIED = 30
_SHRUNK = 0.9
_COST = 2.0  # Of each word in a rule, in log-likelihood.

Condition = tuple[tuple[int, ...], tuple[int, ...]]  # The words that a text has, and lacks.


@dataclass(frozen=True)
class _List:
    """Conditions by position. The other arrays have one more clause, for all that is left."""

    order: list[int]
    clause: Indices  # The one that catches each text.
    hits: Floats
    rows: Floats

    @property
    def probabilities(self) -> Floats:
        return _chance(self.hits, self.rows)


def fit_rules(corpus: Corpus, labels: Indices, size: int, positive: Literal[0, 1]) -> WordRules:
    """Each step adds the rule that raises the marginal likelihood most, and keeps the fall."""
    wanted = (labels == positive).astype(float)
    conditions, table = _mined(corpus, wanted)
    costs = _COST * np.array([len(has) + len(lacks) for has, lacks in conditions])

    def worth(made: _List) -> float:
        return float(_evidence(made.hits, made.rows).sum() - costs[made.order].sum())

    def tidied(made: _List, before: _List) -> _List:
        """Without the rules that break the fall, or that the new one has made idle."""
        while (rises := np.flatnonzero(np.diff(made.probabilities) > 0)).size:
            made = _ordered(np.delete(made.order, rises[0]).tolist(), table, wanted)
        caught = dict(zip(before.order, before.rows, strict=False))
        for rule, rows in zip(made.order, made.rows, strict=False):
            if rows < _SHRUNK * caught.get(rule, 0):
                less = _ordered([at for at in made.order if at != rule], table, wanted)
                if worth(less) > worth(made) and (np.diff(less.probabilities) <= 0).all():
                    made = less
        return made

    best = _ordered([], table, wanted)
    while True:
        gains = _gains(best, table, wanted) - costs
        hopeful = [at for at in np.argsort(-gains, kind="stable")[:_TRIED] if gains[at] > 0]
        tried = (tidied(_ordered([*best.order, int(at)], table, wanted), best) for at in hopeful)
        better = (x for x in tried if len(x.order) <= size and worth(x) > worth(best) + 1e-9)
        if (found := next(better, None)) is None:
            break
        best = found

    def named(words: tuple[int, ...]) -> tuple[str, ...]:
        return tuple(corpus.words[word] for word in words)

    listed: list[Condition] = [*(conditions[at] for at in best.order), ((), ())]
    figures = zip(listed, best.probabilities.tolist(), best.rows.tolist(), strict=True)
    rules = (WordRule(named(has), named(lacks), p, int(n)) for (has, lacks), p, n in figures)
    return WordRules(positive, tuple(rules))


def _chance(hits: Any, rows: Any) -> Floats:
    return np.asarray((hits + 1) / (rows + 2))


def _evidence(hits: Any, rows: Any) -> Floats:
    """The log-probability of a clause's labels, under a flat prior on its rate."""
    return np.asarray(betaln(hits + 1, rows - hits + 1))


def _mined(corpus: Corpus, wanted: Floats) -> tuple[list[Condition], Table]:
    """Telling words, present or absent, and the pairs that say more than their first word does."""
    total, pool = len(wanted), corpus.common()

    def gain(hits: Any, rows: Any, all_hits: Any, all_rows: Any) -> Floats:
        apart = _evidence(hits, rows) + _evidence(all_hits - hits, all_rows - rows)
        return apart - _evidence(all_hits, all_rows)

    telling = gain(corpus.present[:, pool].T @ wanted, corpus.frequency[pool], wanted.sum(), total)
    # A word may tell nothing alone, so the commonest come too.
    ranks = np.argsort(-telling)[:_WORDS], np.argsort(-corpus.frequency[pool])[: _WORDS // 4]
    words = pool[np.union1d(*ranks)]
    table = corpus.present[:, words]
    rows, hits = (
        (table.T @ table.multiply(w[:, None])).toarray() for w in (np.ones(total), wanted)
    )
    own_rows, own_hits = np.diag(rows)[:, None], np.diag(hits)[:, None]
    split = gain(hits, rows, own_hits, own_rows)
    together = _chance(hits, rows) > _chance(own_hits, own_rows)

    def best(scores: Floats) -> list[list[int]]:
        top = np.argsort(-scores, axis=None, kind="stable")[:_PAIRS]
        pairs = np.column_stack(np.unravel_index(top[scores.flat[top] > 0], scores.shape))
        return [*words[pairs].tolist()]

    against = np.argsort(own_hits[:, 0] - own_rows[:, 0] * wanted.mean())[:_LACKED]
    conditions: list[Condition] = [
        *(((word,), ()) for word in words.tolist()),
        *(((), (word,)) for word in words[against].tolist()),
        *dict.fromkeys(((min(pair), max(pair)), ()) for pair in best(split * together)),
        *(((one,), (other,)) for one, other in best(split * ~together)),
    ]
    caught = [_caught(corpus, condition) for condition in conditions]
    columns = np.repeat(np.arange(len(caught)), [*map(len, caught)])
    return conditions, ones_at(np.concatenate(caught), columns, (total, len(caught)))


def _caught(corpus: Corpus, condition: Condition) -> Indices:
    holds = np.ones(len(corpus), dtype=bool)
    for words, expected in zip(condition, (True, False), strict=True):
        for word in words:
            holds &= _column(corpus.present, word) == expected
    return np.flatnonzero(holds)


def _column(table: Table, at: int) -> Any:
    found = np.zeros(table.shape[0], dtype=bool)
    found[table.indices[table.indptr[at] : table.indptr[at + 1]]] = True
    return found


def _ordered(chosen: list[int], table: Table, wanted: Floats) -> _List:
    """At each place, the rule with the highest chance on the texts that are left."""
    own, left = table[:, chosen].T, np.ones(len(wanted))
    order: list[int] = []
    clause = np.full(len(wanted), -1)
    while (rows := own @ left).any():
        at = int(np.where(rows > 0, _chance(own @ (left * wanted), rows), -1).argmax())
        clause[_column(table, chosen[at]) & (left > 0)] = len(order)
        left = (clause < 0).astype(float)
        order.append(chosen[at])
    clause[clause < 0] = len(order)
    hits, rows = (np.bincount(clause, w, len(order) + 1) for w in (wanted, np.ones(len(wanted))))
    return _List(order, clause, hits.astype(float), rows.astype(float))


def _gains(current: _List, table: Table, wanted: Floats) -> Floats:
    """What each condition adds, at the first place where its chance is at least that clause's."""
    member = ones_at(np.arange(len(wanted)), current.clause, (len(wanted), len(current.rows)))
    rows, hits = ((table.T @ m).toarray() for m in (member, member.multiply(wanted[:, None])))

    def onward(values: Floats) -> Floats:
        return np.cumsum(values[:, ::-1], axis=1)[:, ::-1]

    remaining = _evidence(current.hits - hits, current.rows - rows)
    relief = remaining - _evidence(current.hits, current.rows)
    hits, rows = onward(hits), onward(rows)
    fits = (_chance(hits, rows) >= current.probabilities) & (rows > 0)
    gains = (_evidence(hits, rows) + onward(relief))[np.arange(len(rows)), fits.argmax(axis=1)]
    return np.where(fits.any(axis=1), gains, -np.inf)
