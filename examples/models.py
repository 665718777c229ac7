"""Small models for the manual's commands, as in `--model models.py:tickets`."""

import csv
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

with Path(__file__).with_name("tickets.csv").open(encoding="utf-8") as file:
    _texts, _labels = zip(*[*csv.reader(file)][1:], strict=True)

tickets = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(_texts, _labels)
bayes = make_pipeline(CountVectorizer(), MultinomialNB()).fit(_texts, _labels)


def shop(reviews):
    """A score from a review's text and its stars."""
    return [each["stars"] + 2 * ("fine" in each["text"]) for each in reviews]
