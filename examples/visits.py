"""A classifier of a table's rows, as in `--model visits.py:model`."""

from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

_rows = pd.read_csv(Path(__file__).with_name("visits.csv"))
_columns = make_column_transformer(
    (TfidfVectorizer(), "note"), (OneHotEncoder(), ["place"]), (StandardScaler(), ["price"])
)
model = make_pipeline(_columns, LogisticRegression())
model.fit(_rows[["note", "place", "price"]], _rows["label"])
