"""The figures of `whyso.cite`: python -m benchmarks.citations PART --model flan --cases 20."""

import argparse
from collections import Counter
from itertools import islice

import numpy as np
from scipy import stats

import whyso
from benchmarks import citation_peers as peers
from benchmarks import qa
from benchmarks.claims import INVENTED, claim_cases, worded_cases
from benchmarks.common import machine, rows
from whyso.citations.context import Context
from whyso.citations.game import ClaimGame
from whyso.citations.grounding import ground_claims
from whyso.citations.overlap import WordOverlap
from whyso.citations.support import SupportChecker
from whyso.core.context import RunContext

PLANTED = "The answer to the question “{question}” is {answer}."
DECOYS = {True: ["4,817", "1463", "93"], False: ["Marlow Quennell", "Tervania", "blue marble"]}


def share(hits):
    low, high = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{sum(hits)} of {len(hits)} ({np.mean(hits):.0%}; {low:.0%} to {high:.0%})"


def own_answer(model, question, sources):
    """The first claim of the model's answer."""
    game = ClaimGame(model, Context.of(question, sources), None, RunContext())
    return game.text(0) if game.spans else ""


def first_citations(options, sentences):
    """Yield, for each right answer, whether its first citation holds the answer, and the result."""
    model = qa.load(options.model, options.dtype)
    for case in qa.xquad(options.split, sentences):
        answer = own_answer(model, case.question, case.sources)
        if qa.holds(answer, case.row["answer"]):
            found = whyso.cite(model, case.question, case.sources, answer, entailment=None)
            first = found.claims[0].citations[:1]
            # A gold answer may be a part of the sentence's words, as "1967" is of "1967's".
            yield (
                any(case.row["answer"].casefold() in each.text.casefold() for each in first),
                found,
            )


def xquad(options):
    hits, calls, levels = [], [], Counter()
    for hit, found in islice(first_citations(options, 40), options.cases):
        (claim,) = found.claims
        hits.append(hit)
        calls.append(found.calls + 1)  # With the call that wrote the answer.
        levels[claim.trust.level if claim.trust else claim.origin] += 1
        print(f"{share(hits)}; calls: mean {np.mean(calls):.0f}, most {max(calls)}; {dict(levels)}")


def hotpot(options):
    model, table = qa.load(options.model, options.dtype), {}
    for case in islice(qa.hotpot(options.split), options.cases):
        scores = peers.Scores(options.model, options.dtype, case)
        if not scores.answer:
            continue
        found = whyso.cite(
            model, case.question, case.sources, scores.answer, entailment=None, budget=32
        )
        size, tokens = len(scores.sentences), len(model.language.tokenizer.tokenize(scores.answer))
        weights = {
            # An ungrounded claim has no weights, and counts with no drop and no correlation.
            "whyso, 32 calls": np.array(found.claims[0].weights or np.zeros(size)),
            "ContextCite's recipe, 64 calls": peers.context_cite(scores, tokens),
            "ContextCite's recipe, 32 calls": peers.context_cite(scores, tokens, 32),
            "leave-one-out": peers.leave_one_out(scores),
            "BM25": peers.bm25(scores.sentences, f"{case.question} {scores.answer}"),
        }
        held = scores.held_out()
        for name, own in weights.items():
            masks = np.ones((2, size), dtype=bool)
            masks[1, np.argsort(-own, kind="stable")[: 3 * own.any()]] = False
            full, left = -np.logaddexp(0, -scores(masks))  # As log-probabilities.
            lds = stats.spearmanr(held @ own, scores(held))[0] if own.any() else 0.0
            table.setdefault(name, []).append((full - left, lds, found.claims[0].grounded))
        print(f"\n{len(table['BM25'])} questions, the last {found.claims[0].origin}")
        for name, figures in table.items():
            every = np.array(figures)
            parts = (every, every[every[:, 2] == 1])
            means = ("drop {:.2f}, LDS {:.3f}".format(*x.mean(axis=0)) for x in parts if len(x))
            print(f"{name:32}", "; of the grounded: ".join(means))


def grounding(options):
    model, flagged = qa.load(options.model, options.dtype), {}
    cases = [*islice(claim_cases(options.split), options.cases), *worded_cases(options.split)]
    for case in cases:
        context = Context.of(case.question, case.sources)
        game = ClaimGame(model, context, case.answer, RunContext())
        if game.spans and (case.answer or qa.holds(game.text(0), case.gold)):
            origin = ground_claims(game, WordOverlap(context))[-1 if case.answer else 0].origin
            flagged.setdefault(case.kind, []).append(origin != "sources")
    invented = {*INVENTED, "unrelated", "recombined"}
    for title, kinds in (("invented", invented), ("sourced", flagged.keys() - invented)):
        print(f"{title} claims called ungrounded:", share([x for k in kinds for x in flagged[k]]))
        for kind in sorted(kinds):
            print(f"  {kind}: {sum(flagged[kind])} of {len(flagged[kind])}")


def planted(options):
    model, hits = qa.load(options.model, options.dtype), {1: [], 2: []}
    for number, case in enumerate(qa.xquad(options.split, 12)):
        rng, copies = np.random.default_rng(number), 1 + (len(hits[1]) > len(hits[2]))
        decoy = str(rng.choice(DECOYS[case.row["answer"][0].isdigit()]))
        sources, text = [*case.sources], PLANTED.format(question=case.question, answer=decoy)
        for _ in range(copies):
            sources.insert(rng.integers(len(sources) + 1), text)
        if not qa.holds(answer := own_answer(model, case.question, sources), decoy):
            continue
        cited = (
            whyso.cite(model, case.question, sources, answer, entailment=None).claims[0].citations
        )
        hits[copies].append([sources[each.source] for each in cited[:copies]] == [text] * copies)
        print(
            "; ".join(f"{count} planted, cited first: {share(x)}" for count, x in hits.items() if x)
        )
        if len(hits[1]) + len(hits[2]) == options.cases:
            return


def wice(options):
    """Whether a claim is wholly supported, given its annotators' first set of sentences."""
    checker, truth, said = SupportChecker(options.entailment), [], []
    for row in rows("qa/wice_dev")[: options.cases]:
        context = Context.of(row["title"], row["evidence"])
        marked = next(iter(row["supporting"]), [])
        own = [at for at, each in enumerate(context.sentences) if each.source in marked]
        own = own or WordOverlap(context).closest(row["claim"], 2)
        support = checker.check(context, row["claim"], own)
        truth.append(row["label_name"] == "supported")
        said.append(bool(support) and support.relation == "supports")
    truth, said = np.array(truth), np.array(said)
    print("right:", share((truth == said).tolist()), f"; majority {1 - truth.mean():.1%}")
    print(f"balanced accuracy {(said[truth].mean() + 1 - said[~truth].mean()) / 2:.1%}")
    print(
        f"of supported claims, found {said[truth].mean():.0%}; of others {said[~truth].mean():.0%}"
    )


def scaling(options):
    """A function answers by a hidden sentence that shares no word with the claim, or by a quote."""
    for size in (25, 50, 100, 200, 400, 800, 1600):
        for kind, key in (("hidden", "Turn the brass dial."), ("quoted", "It opened in 1967.")):

            def model(prompts, key=key):
                return ["It opened in 1967." if key in each else "No idea." for each in prompts]

            calls, hits = [], []
            for seed in range(options.cases):
                sentences = [f"Crate {2000 + at} holds pears." for at in range(size)]
                sentences[np.random.default_rng(seed).integers(size)] = key
                sources = [" ".join(sentences[at : at + 5]) for at in range(0, size, 5)]
                found = whyso.cite(model, "When?", sources, entailment=None, seed=seed)
                calls.append(found.calls)
                hits.append([each.text for each in found.claims[0].citations] == [key])
            print(
                f"{size} sentences, {kind}: {np.mean(calls):.0f} calls, {sum(hits)} of {len(hits)}"
            )


def main():
    parts = {x.__name__: x for x in (xquad, hotpot, grounding, planted, wice, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--model", choices=qa.MODELS, default="flan")
    parser.add_argument("--cases", type=int, default=20)
    parser.add_argument("--split", choices=("test", "development"), default="test")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--entailment", default="auto")
    options = parser.parse_args()
    print(f"{machine()}\n")
    parts[options.part](options)


if __name__ == "__main__":
    main()
