"""What each format holds, and the names that `save` refuses."""

import csv
import io

import pytest

import whyso
from tests.support import SAMPLES, Recorder, rendered
from tests.views.explained import explained
from whyso.formatting import percent


@pytest.mark.parametrize("format", ["txt", "html", "csv", "svg"])
def test_each_view_holds_the_whole_story(format):
    why = explained()
    shown = " ".join(rendered(why, format).decode("utf-8-sig").split())
    top = why.top(1)[0]
    parts = ["stale", "supports good", "log-odds", percent(why.prediction["good"]), "rely"]
    parts += [str(top.stderr)] if format == "csv" else [f"± {1.96 * top.stderr:.2f}"]
    assert [part for part in parts if part not in shown] == []


def test_no_cell_of_a_csv_is_a_formula():
    why = whyso.explain(whyso.model(Recorder(), labels=["@cmd"]), "=1+1 é\n-2\n\t+x", unit="line")
    content = rendered(why, "csv")
    rows = list(
        csv.DictReader(io.StringIO(content.decode("utf-8-sig")), quoting=csv.QUOTE_NONNUMERIC)
    )
    assert content.startswith(b"\xef\xbb\xbf")
    assert [row["text"] for row in rows] == ["'=1+1 é", "'-2", "'+x"]
    assert [row["weight"] for row in rows] == why.weights.tolist()
    cells = [cell for row in rows for cell in row.values() if isinstance(cell, str)]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))]


@pytest.mark.parametrize(
    ("sample", "name", "reason"),
    [
        ("audit-v1/summary.json", "a.png", "an audit is not drawn as a picture"),
        ("attention-v1.json", "a.csv", "attention is not one table"),
        ("probing-v1.json", "a.docx", "a probing has no such format"),
        ("explanation-v1.json", "a.pdf", "print the .html"),
        ("comparison-v1.json", "a", "no ending"),
    ],
)
def test_an_unsuitable_name_is_refused_with_the_endings_that_work(sample, name, reason, tmp_path):
    result = whyso.load(SAMPLES / sample)
    with pytest.raises(whyso.SettingError, match=f"{reason}.* End the name in: '.txt', .*'.json'"):
        result.save(tmp_path / name)
    assert not list(tmp_path.iterdir())
