"""whyso beside lime 0.2.0.1, on the very 5,000 masks that lime draws."""

import argparse
import re
from functools import partial

import numpy as np
from lime.lime_text import IndexedString, LimeTextExplainer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyso
from benchmarks.common import batched_predict, distilbert, machine, rows, timed
from whyso.compat.lime.lime_text import LimeTextExplainer as DropIn
from whyso.core.document import Document
from whyso.core.game import Game
from whyso.core.runner import Runner
from whyso.units.segment import Segmenter

SAMPLES = 5_000


def run_lime(text, predict):
    """Return lime's masks, scores and explanation, and its seconds for scoring and in all."""
    explainer, caught = LimeTextExplainer(random_state=0), {}
    fit = explainer.base.explain_instance_with_data

    def timed_predict(texts):
        caught["scores"], caught["seconds"] = timed(predict, texts)
        return caught["scores"]

    def catch_masks(masks, *rest, **options):
        caught["masks"] = masks
        return fit(masks, *rest, **options)

    explainer.base.explain_instance_with_data = catch_masks
    result, whole = timed(explainer.explain_instance, text, timed_predict, num_samples=SAMPLES)
    masks, indexed = caught["masks"].astype(bool), IndexedString(text)
    removed = [np.flatnonzero(~mask) for mask in masks]
    _, building = timed(lambda: [indexed.inverse_removing(each) for each in removed])
    return masks, caught["scores"], result, building + caught["seconds"], whole


def lime_units(text):
    """Return lime's features: all occurrences of each run of word characters."""
    groups = {}
    for match in re.finditer(r"\w+", text):
        groups.setdefault(match[0], []).append(match.span())
    return list(groups.values())


def score_masks(model, text, masks):
    segments = Segmenter(Document.of(text)).cut(lime_units(text))
    return Game(segments, Runner(whyso.model(model)))(masks)


def compare(name, model, predict, texts):
    predict(texts[:1])
    whyso.explain(model, "warming up the libraries first")
    seconds, differences = [], []
    for text in texts:
        masks, expected, theirs, lime_scoring, lime_whole = run_lime(text, predict)
        scores, scoring = timed(score_masks, model, text, masks)
        ours, drop_in = timed(DropIn(random_state=0).explain_instance, text, predict)
        seconds.append((lime_scoring, scoring, lime_whole, drop_in))
        weights = dict(ours.as_list())
        gaps = [abs(weight - weights.get(word, 0)) for word, weight in theirs.as_list()]
        differences.append((np.abs(scores - expected).max(), max(gaps)))
    lime_scoring, scoring, lime_whole, drop_in = np.mean(seconds, axis=0)
    in_scores, in_weights = np.max(differences, axis=0)
    print(
        f"| {name} ({len(texts)}) | {lime_scoring:.3g} s | {scoring:.3g} s "
        f"| {lime_scoring / scoring:.1f}× | {in_scores:.0e} | {lime_whole:.3g} s "
        f"| {lime_whole / drop_in:.1f}× | {in_weights:.0e} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["distilbert", "sklearn"])
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    print(f"{machine()}, DistilBERT on {options.device}; mean seconds per text\n")
    print(
        "| model (texts) | scoring: lime | whyso | ratio | largest difference "
        "| whole: lime | the drop-in | largest difference in a weight |\n" + "|---" * 8 + "|"
    )
    if options.only != "sklearn":
        texts = [
            row["text"] for row in rows("sst2/dev") if 19 <= len(lime_units(row["text"])) <= 21
        ]
        predict = partial(batched_predict, device=options.device)
        compare("DistilBERT", distilbert(options.device), predict, texts[:2])
    if options.only != "distilbert":
        train, test = rows("20news/train"), rows("20news/test")
        posts = [test[row]["text"] for row in np.random.default_rng(0).permutation(len(test))[:20]]
        for name, classifier in [
            ("TF-IDF, logistic regression", LogisticRegression()),
            ("TF-IDF, random forest", RandomForestClassifier(random_state=0)),
        ]:
            model = make_pipeline(TfidfVectorizer(), classifier)
            model.fit([row["text"] for row in train], [row["label"] for row in train])
            compare(name, model, model.predict_proba, posts)


if __name__ == "__main__":
    main()
