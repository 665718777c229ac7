"""Every line of the table in docs/models.md."""

import re
import shutil

import joblib
import numpy as np
import pytest
import skops.io
import transformers as hf

import whyso
from tests import libraries, tables, tiny
from tests.glassbox.boxes import box
from tests.servers import services
from tests.support import ROOT

pytestmark = pytest.mark.integration
PAGE = (ROOT / "docs" / "models.md").read_text("utf-8")
LINES = re.findall(r"^\| .* \| `(.*)` \|$", PAGE, re.MULTILINE)


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    """The variables and files that the lines name, in the current folder, and a mock's address."""
    folder = tmp_path_factory.mktemp("models")
    names = libraries.manual_examples(folder)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    names["pipeline"] = joblib.load(folder / "model.joblib")
    skops.io.dump(names["pipeline"], folder / "model.skops")
    box("linear").save(folder / "glassbox.json")
    for name in ("models.py", "tickets.csv"):
        shutil.copy(ROOT / "examples" / name, folder)
    for build in (tiny.embedder, tiny.reranker, tiny.adapter):
        build(names.setdefault(build.__name__, folder / build.__name__))
    tags = dict(enumerate(["O", "B-FOOD", "I-FOOD"]))
    relations = dict(enumerate(["contradiction", "neutral", "entailment"]))
    resnet = hf.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1])
    names |= {
        "judge": lambda texts: [f'{{"grade": {text.count("good")}}}' for text in texts],
        "function": lambda inputs: [each.count("good") for each in inputs],
        "frame": tables.visits(30),
        "table_pipeline": tables.pipeline(),
        "network": tiny.small(hf.AutoModelForSequenceClassification)[0],
        "name": tiny.saved(folder / "classifier", *tiny.tiny("bert")),
        "entailment": tiny.tiny("bert", id2label=relations),
        "chooser": tiny.multiple_choice(),
        "filler": tiny.masked_word(),
        "reward": tiny.reward_model(),
        "moderator": tiny.reward_model(3),
        "guard": tiny.guard(),
        "writer": tiny.small(hf.AutoModelForCausalLM, "gpt2"),
        "tagger": tiny.small(hf.AutoModelForTokenClassification, id2label=tags),
        "reader": tiny.small(hf.AutoModelForQuestionAnswering, num_labels=2),
        "image_network": hf.ResNetForImageClassification(resnet).eval(),
        "processor": hf.ConvNextImageProcessorPil(size={"shortest_edge": 16}),
        "image": np.kron(np.eye(2)[..., None] * [255, 90, 0], np.ones((8, 8, 1))).astype(np.uint8),
    }
    with services() as served, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("WHYSO_API_KEY", "a-key")
        yield names | {"mock": served.url}


def test_each_row_but_the_headings_has_a_line():
    rows = re.findall(r"^\| (?!\*\*|your model)", PAGE, re.MULTILINE)
    assert len(LINES) == len(rows) > 40


@pytest.mark.parametrize("line", LINES)
def test_the_line_gives_an_explanation(line, names):
    why = eval(re.sub(r'https?://[^/"]+', names["mock"], line), names)
    assert isinstance(why, whyso.Explanation) and np.isfinite(why.weights).all()
    assert why.calls > len(why.features)
