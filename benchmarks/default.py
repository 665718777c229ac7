"""The default explanation beside lime and shap on DistilBERT: time and quality together."""

import argparse
import hashlib
import json
import re
from collections import Counter, defaultdict
from contextlib import nullcontext
from importlib.metadata import version

import numpy as np

import whyso
from benchmarks import peers
from benchmarks.common import ROOT, batched_predict, distilbert, machine, rows, timed
from benchmarks.effort import counting, peak_flops, plot
from whyso.core.document import Document
from whyso.core.segments import Removal
from whyso.evaluation.weights import align_weights
from whyso.units.segment import Segmenter

STEPS = 16
CHECKS = ("stable", "fits", "matters")
LEVELS = ("reliable", "partly checked", "doubtful", "unreliable")
PADDED = "lime, padded batches"


def sentences():
    return [r["text"] for r in rows("sst2/dev")[400:] if 15 <= len(r["text"].split()) <= 30][:30]


def reviews():
    """The first six of up to 200 words and the first two longer ones, shortest first."""
    texts = [*dict.fromkeys(row["text"] for row in rows("reviews/dvd"))]
    shorter = [text for text in texts if 150 <= len(text.split()) <= 200][:6]
    longer = [text for text in texts if 200 < len(text.split()) <= 300][:2]
    return sorted(shorter + longer, key=lambda text: len(text.split()))


def words_of(text, token=None):
    return Segmenter(Document.of(text), removal=Removal("mask" if token else "delete", token)).cut(
        "word"
    )


def faithfulness(text, label, weights):
    """The mean over k of p(top k kept) - p(top k removed), under deletion and under masking."""
    size, places = len(weights), np.argsort(np.argsort(-weights, kind="stable"))
    every = np.arange(1, size)
    # A long text's curve is read at some k, most closely where it moves, and joined by lines.
    read = (
        every
        if size <= 50
        else np.unique(1 + (size - 2) * np.linspace(0, 1, STEPS) ** 2).astype(int)
    )
    tops, found = places < read[:, None], []
    for token in (None, distilbert()[1].mask_token):
        edits = words_of(text, token).build(np.concatenate([tops, ~tops]))
        kept, removed = np.split(peers.Predict()(edits)[:, label], 2)
        found.append(np.interp(every, read, kept - removed).mean())
    return found


def cached_weights(peer, text, seed, compute, *, anew=False):
    """A peer's weights, which are kept on disk."""
    name = f"{hashlib.sha256(text.encode()).hexdigest()[:16]}-{seed}.json"
    path = ROOT / ".cache" / f"{peer}-{version(peer)}" / name
    if anew or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with nullcontext() if anew else peers.hurried():  # A timed peer runs as its users run it.
            path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def per_feature(text, by_word):
    """lime's weight for a word is shared among its occurrences."""
    counts = Counter(re.findall(r"\w+", text))
    spans = [(*m.span(), by_word[m[0]] / counts[m[0]]) for m in re.finditer(r"\w+", text)]
    return align_weights(spans, words_of(text))


def distance(one, other):
    return 2 * np.linalg.norm(one - other) / (np.linalg.norm(one) + np.linalg.norm(other))


class Measurements:
    """Per method and measure, a figure for each text that has one, by the text's position."""

    def __init__(self):
        self.figures = defaultdict(lambda: defaultdict(dict))
        self.model = whyso.model(distilbert())
        whyso.explain(self.model, "warming up the libraries , and all that they keep for later")

    def measure(self, name, at, function):
        with counting() as work:
            result, self.figures[name]["seconds"][at] = timed(function)
        self.figures[name]["flops"][at] = work.flops
        return result

    def rate(self, name, at, text, label, weights):
        own = self.figures[name]
        own["deletion"][at], own["masking"][at] = faithfulness(text, label, weights)

    def rate_own(self, name, at, why):
        self.rate(name, at, why.input, why.labels.index(why.target), why.weights)
        own = self.figures[name]
        own["calls"][at], own["precision"][at] = why.calls, why.run.precision
        own["level"][at] = why.trust.level
        own["failed"][at] = [getattr(why.trust, check).passed is False for check in CHECKS]

    def run(self, at, text, options):
        why = self.measure("whyso", at, lambda: whyso.explain(self.model, text))
        label, live = why.labels.index(why.target), at < options.timed
        self.rate_own("whyso", at, why)
        for budget in options.budgets:
            name = f"whyso at {budget} calls"
            other = self.measure(
                name, at, lambda b=budget: whyso.explain(self.model, text, budget=b)
            )
            self.rate_own(name, at, other)

        def lime(seed=0, predict=None):
            return peers.lime_weights(text, label, predict or peers.Predict(), seed=seed)

        def shap():
            return peers.shap_weights(text, label, peers.Predict())

        def first(peer, compute):
            run = (lambda: self.measure(peer, at, compute)) if live else compute
            return cached_weights(peer, text, 0, run, anew=live)

        theirs = first("lime", lime)
        self.rate("lime", at, text, label, per_feature(text, theirs))
        self.rate("shap", at, text, label, align_weights(first("shap", shap), words_of(text)))
        if at < options.padded:
            self.measure(PADDED, at, lambda: lime(predict=batched_predict))
        if at < options.steady:
            again = cached_weights("lime", text, 1, lambda: lime(seed=1))
            both = np.array([(weight, again[word]) for word, weight in theirs.items()])
            self.figures["lime"]["distance"][at] = distance(*both.T)
            second = whyso.explain(self.model, text, seed=1).weights
            self.figures["whyso"]["distance"][at] = distance(why.weights, second)

    def report(self, peak):
        print(
            "| method | texts timed | seconds | beside whyso | arithmetic | of the peak "
            "| deletion | masking | between seeds |"
        )
        print("|---" * 9 + "|")
        ours = self.figures["whyso"]
        for name, own in self.figures.items():
            seconds = sum(own["seconds"].values()) or np.nan
            cells = [
                name,
                len(own["seconds"]),
                f"{seconds / (len(own['seconds']) or 1):.3g}",
                *(_ratio(own[each], ours[each]) for each in ("seconds", "flops")),
                f"{sum(own['flops'].values()) / seconds / peak:.0%}",
                *(_cell(own[each], ours[each]) for each in ("deletion", "masking", "distance")),
            ]
            print(f"| {' | '.join(map(str, cells))} |")

    def report_verdicts(self):
        """Per verdict, the number of texts and their mean faithfulness under deletion."""
        print(
            f"\n| run | calls | {' | '.join(LEVELS)} | failed: {' / '.join(CHECKS)} | precision |"
        )
        print("|---" * 8 + "|")
        for name, own in self.figures.items():
            if not own["level"]:
                continue
            groups = [
                [own["deletion"][at] for at, found in own["level"].items() if found == level]
                for level in LEVELS
            ]
            cells = [
                name,
                f"{np.mean([*own['calls'].values()]):,.0f}",
                *(f"{len(each)} ({np.mean(each):.2f})" if each else "0" for each in groups),
                " / ".join(map(str, np.sum([*own["failed"].values()], axis=0))),
                ", ".join(sorted({*own["precision"].values()})),
            ]
            print(f"| {' | '.join(cells)} |")


def _ratio(own, ours):
    return f"{sum(own.values()) / sum(ours[at] for at in own):.1f}×" if own else ""


def _cell(own, ours):
    """A mean, and the standard error of its difference from whyso's."""
    gaps = [value - ours[at] for at, value in own.items()]
    error = f" ± {np.std(gaps, ddof=1) / len(gaps) ** 0.5:.3f}" if any(gaps[1:]) else ""
    return f"{np.mean([*own.values()]):.3f}{error}" if own else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", choices=["sentences", "reviews"])
    parser.add_argument("--timed", type=int, default=30, help="texts on which the peers run anew")
    parser.add_argument("--padded", type=int, default=0, help="texts for lime in padded batches")
    parser.add_argument("--steady", type=int, default=0, help="texts that get a second seed")
    parser.add_argument("--budgets", type=int, nargs="*", default=[], help="more points for whyso")
    parser.add_argument("--plot", help="save the plot, with the other texts' latest run, here")
    options = parser.parse_args()
    measurements, peak = Measurements(), peak_flops()
    print(f"{machine()}; matrix products peak at {peak / 1e9:.0f} GFLOP/s\n", flush=True)
    for at, text in enumerate(sentences() if options.texts == "sentences" else reviews()):
        measurements.run(at, text, options)
        saved = {"peak": peak, "figures": measurements.figures}
        (ROOT / ".cache" / f"default-{options.texts}.json").write_text(json.dumps(saved))
    measurements.report(peak)
    measurements.report_verdicts()
    if options.plot:
        plot(sorted((ROOT / ".cache").glob("default-*.json"), reverse=True), options.plot)


if __name__ == "__main__":
    main()
