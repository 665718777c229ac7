import json
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import whyso
from tests.support import SENTIMENT, Recorder, by_text, damaged, rendered
from whyso.core.storage import schema

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "tests" / "samples" / "explanation-v1.json"
SAMPLES = [
    path
    for path in sorted(SAMPLE.parent.glob("*-v1.json"))
    if json.loads(path.read_bytes())["format"] == "whyso.explanation"
]
SCHEMA = json.loads((ROOT / "docs" / "explanation.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("storage") / "why.json"


@given(
    st.text(max_size=30)
    | st.tuples(st.text(max_size=9), st.text(max_size=9))
    | st.fixed_dictionaries({"body": st.text(max_size=9), "n": st.none() | st.integers()}),
    st.sampled_from(["lime", "occlusion"]),
    st.text() | st.integers() | st.booleans(),
)
def test_saving_and_loading_changes_nothing(path, given, method, label):
    (why,) = whyso.explain_many(whyso.model(Recorder(), labels=[label]), [given], method=method)
    assume(isinstance(why, whyso.Explanation))
    why.save(path)
    loaded = whyso.load(path)
    assert loaded == why
    assert loaded.input == given
    assert type(loaded.target) is type(label)
    VALIDATOR.validate(json.loads(path.read_bytes()))


def test_the_published_schema_is_current():
    assert json.loads(json.dumps(schema())) == SCHEMA


def test_version_1_still_opens_whole():
    why = whyso.load(SAMPLE)
    assert why.input == {"review": "a great but dull film 👍🏽", "stars": 4}
    assert by_text(why)["great"] == pytest.approx(3)
    for name in ("tree", "rules"):
        assert whyso.load(SAMPLE.with_stem(f"{name}-v1")).predict(without="bad") > 0.9
    assert whyso.load(SAMPLE.with_stem("image-v1")).image.regions.tolist()[-1] == [2] * 4 + [3] * 4
    assert whyso.load(SAMPLE.with_stem("gradients-v1")).inside.path.steps == 4
    assert whyso.load(SAMPLE.with_stem("interactions-v1")).pairs[0].second.text == "bad"
    assert whyso.load(SAMPLE.with_stem("anchor-v1")).body.precision == 1
    assert whyso.load(SAMPLE.with_stem("sufficient-v1")).edited() == "not bad"
    assert whyso.load(SAMPLE.with_stem("counterfactual-v1")).poor_reasons.survives
    jsonschema.validate(json.loads(SAMPLE.with_stem("comparison-v1").read_bytes()), SCHEMA)
    for sample in SAMPLES:
        stored = json.loads(sample.read_bytes())
        assert json.loads(rendered(whyso.load(sample), "json")) == stored
        VALIDATOR.validate(stored)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_opens(path, encoding):
    path.write_text(SAMPLE.read_text("utf-8"), encoding, newline="\r\n")
    assert whyso.load(path) == whyso.load(SAMPLE)


def changed(change):
    data = json.loads(SAMPLE.read_bytes())
    change(data)
    return json.dumps(data).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (b"[1, 2]", "not a saved explanation"),
        (b"<!doctype html>", "damaged.*malformed"),
        (b"\x89PNG\xff", "not utf-8"),
        (b'{"a":' * 100_000, "damaged"),
        (SAMPLE.read_bytes()[:900], "damaged"),
        (changed(lambda d: d.update(version=2, body=None)), "newer whyso.*Upgrade"),
        (changed(lambda d: d.pop("version")), "damaged"),
        (changed(lambda d: d.pop("trust")), "damaged.*trust"),
        (changed(lambda d: d.update(target="other")), "damaged.*target"),
        (changed(lambda d: d["body"]["values"][0].pop()), "damaged.*weights"),
        (changed(lambda d: d["features"][0].update(spans=[[0, 999]])), "damaged.*spans"),
        (changed(lambda d: d["fields"][0].update(value="x" * 50)), "damaged.*span holds"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_newer_file_is_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(whyso.FileError, match=message):
        whyso.load(path)


@settings(max_examples=800)
@given(st.data())
def test_whatever_loads_can_be_shown(path, data):
    path.write_text(damaged(data.draw(st.sampled_from(SAMPLES)), data))
    with suppress(whyso.FileError):
        why = whyso.load(path)
        assert not any(b"\x1b" in rendered(why, name) for name in ("txt", "text", "html", "csv"))
        assert b"\x1b" not in rendered(why, "html", audience="subject")


def test_a_missing_file_or_folder_is_named(tmp_path):
    why = whyso.explain(SENTIMENT, "great")
    with pytest.raises(whyso.FileError, match=r"nothing\.json"):
        whyso.load(tmp_path / "nothing.json")
    with pytest.raises(whyso.FileError, match="folder does not exist"):
        why.save(tmp_path / "nowhere" / "why.json")
    with pytest.raises(whyso.SettingError, match=r"'\.html', '\.json'"):
        why.save(tmp_path / "why.docx")


def test_an_interrupted_save_keeps_the_old_file(tmp_path, monkeypatch):
    def half(self, data):
        with self.open("wb") as file:
            file.write(data[:10])
        raise KeyboardInterrupt

    path = tmp_path / "why.json"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(KeyboardInterrupt):
        whyso.load(SAMPLE).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
