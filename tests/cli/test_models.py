"""The values of --model, and the options about a model."""

import pytest
import skops.io
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyso
from tests.cli.running import run
from tests.support import texts_of, whyso_says


@pytest.mark.parametrize(
    "classifier", [LogisticRegression(), RandomForestClassifier(5, random_state=0)]
)
def test_a_skops_file_is_a_model(classifier):
    model = make_pipeline(TfidfVectorizer(), classifier).fit(
        ["great fun", "dull"] * 3, ["a", "b"] * 3
    )
    skops.io.dump(model, "model.skops")
    trust = [f"--trusted={name}" for name in skops.io.get_untrusted_types(file="model.skops")]
    assert run("great film", "--model", "model.skops", *trust, "--out", "why.json")[0] == 0
    why = whyso.load("why.json")
    assert why.scores == pytest.approx(model.predict_proba(["great film"])[0])
    assert texts_of(why) == ["great", "film"]


@pytest.mark.parametrize("ending", ["sys.exit(0)", "raise BaseException", "raise GeneratorExit"])
def test_a_model_that_ends_the_program_has_failed(ending, folder):
    (folder / "quits.py").write_text(f"import sys\ndef model(texts):\n    {ending}")
    (folder / "early.py").write_text(f"import sys\n{ending}")
    for name, told in (("quits.py:model", "'model' tried to end"), ("early.py:x", "failed as it")):
        with pytest.raises(whyso.ModelError, match=told):
            whyso_says(f"explain great --model {name}")
