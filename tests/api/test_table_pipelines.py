"""Rows through the ensembles, wrappers and column types that pipelines in use have."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import whyso
from tests.support import chances
from tests.tables import FIELDS, PLACES, pipeline, unfitted, visits
from whyso.core.columns import Column

FRAME = visits(200, seed=1)
ROW = {"note": "good hot tea", "place": "New York", "price": 12.5}
VALUES = ["place = New York", "price = 12.5"]
PLACE = whyso.PoorReasons(fields=["place"])


@pytest.mark.parametrize(
    "wrapped",
    [
        VotingClassifier([("a", unfitted()), ("b", unfitted())], voting="soft"),
        StackingClassifier([("a", unfitted())], cv=2),
        OneVsRestClassifier(unfitted()),
        GridSearchCV(unfitted(), {"logisticregression__C": [1, 5]}, cv=2),
    ],
)
def test_an_ensemble_tells_the_columns_of_its_members(wrapped):
    wrapped.fit(FRAME[FIELDS], FRAME.label)
    why = whyso.explain(wrapped, ROW, method="occlusion")
    assert [each.text for each in why.features] == ["good", "hot", "tea", *VALUES]
    assert why.run.stand_ins["place"] in PLACES[1:]
    assert why.scores == pytest.approx(wrapped.predict_proba(pd.DataFrame([ROW]))[0])


def test_boosted_trees_take_their_own_categories():
    frame = FRAME[["place", "price"]].astype({"place": "category"})
    model = HistGradientBoostingClassifier(max_iter=5).fit(frame, FRAME.label)
    row = {"place": "New York", "price": 12.5}
    why = whyso.explain(model, row, method="occlusion")
    assert [each.text for each in why.features] == VALUES
    assert why.scores == pytest.approx(model.predict_proba(pd.DataFrame([row]))[0])


def test_a_time_may_stand_in_for_one_across_a_change_of_the_clocks():
    times = pd.date_range("2024-01-01 05:00", periods=200, freq="41h", tz="Europe/Oslo")
    frame = pd.DataFrame({"at": times, "price": FRAME.price})
    hour = FunctionTransformer(lambda column: column.dt.hour.to_frame())
    columns = ColumnTransformer([("at", hour, "at"), ("price", "passthrough", ["price"])])
    model = make_pipeline(columns, LogisticRegression()).fit(frame, times.hour > 12)
    why = whyso.explain(model, frame.iloc[0], background=frame, method="occlusion")
    assert why.top(1)[0].field == "at"
    for edit in why.evidence:
        assert edit.scores == pytest.approx(
            model.predict_proba(pd.DataFrame([why.edited(edit)]))[0]
        )


def test_a_backgrounds_dates_reach_the_model_in_the_type_of_the_rows_own():
    def model(rows):
        return chances([(each["day"] - date(2024, 1, 20)).days / 9 for each in rows])

    background = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=30)})
    why = whyso.explain(model, {"day": date(2024, 3, 1)}, background=background)
    assert why.weights[0] > 0


def test_a_category_that_the_background_lacks_is_tested_but_never_stands_in():
    row = {"note": "bad tea", "place": "Paris", "price": 12.5}
    background = FRAME[FRAME.place != "Rome"]
    decided = {x: pipeline().predict(pd.DataFrame([row | {"place": x}]))[0] for x in PLACES}
    assert [x for x in PLACES if decided[x] != decided["Paris"]] == ["Rome"]
    why = whyso.explain(pipeline(), row, background=background, poor_reasons=PLACE)
    assert why.poor_reasons.survives is False and why.run.stand_ins["place"] != "Rome"


def test_the_gate_tries_a_missing_value_where_the_data_has_some():
    def model(rows):
        return chances([4 * (each["place"] is None) - 2 for each in rows])

    frame = FRAME[FIELDS].head(30).copy()
    frame.loc[::10, "place"] = None
    audit = whyso.audit(model, frame, text=FIELDS, poor_reasons=PLACE, limit=0.5, sample=2)
    assert audit.gate.resting == 30


def test_a_fields_name_among_the_poor_words_does_not_pass_the_gate():
    with pytest.raises(whyso.SettingError, match="--poor-field"):
        whyso.audit(pipeline(), FRAME.head(20), poor_reasons=["place", "tea"], limit=0.9, sample=2)


def test_large_numbers_that_differ_little_are_other_values():
    stamps = [1_700_000_001.0, 1_700_000_061.0, 1_700_000_121.0]
    assert len(Column.of("number", stamps).others(stamps[1])) == 2
    assert not Column.of("number", [float(np.float32(0.1))]).others(0.1)
