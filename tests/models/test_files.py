"""Loading a model from a file."""

import pytest
import skops.io
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer

import whyso
from tests.models.sklearn.support import TEXT, fitted


def test_a_skops_file_opens_only_with_its_types_trusted(tmp_path):
    path = tmp_path / "model.skops"
    model = fitted(FunctionTransformer(list), TfidfVectorizer(), LogisticRegression())
    model.steps[0] = ("own", FunctionTransformer(lower_all))
    skops.io.dump(model, path)
    with pytest.raises(whyso.ModelError, match=r"lower_all.*--trust"):
        whyso.model(path)
    why = whyso.explain(whyso.model(path, trusted=[f"{__name__}.lower_all"]), TEXT)
    assert why.scores == pytest.approx(model.predict_proba([TEXT])[0])

    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(whyso.ModelError, match="Cannot open"):
        whyso.model(path)


def lower_all(texts):
    return [text.lower() for text in texts]
