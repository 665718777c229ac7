import pandas as pd
import pytest

import whyso
from whyso.core.columns import Column
from whyso.data.fields import read_columns
from whyso.data.tables import read_inputs


def read(cells, column=None):
    return read_columns({"x": cells}, {"x": column} if column else {}, are_typed=False)["x"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2 ", "", "NA", "-3"], [1, 2, None, None, -3]),
        (["1.5", "2", "1e3"], [1.5, 2.0, 1000.0]),
        (["1,5", "1.234,25", "7"], [1.5, 1234.25, 7.0]),
        (["1,234.5", "12,000", "7"], [1234.5, 12000.0, 7.0]),
        (["TRUE", "false", ""], [True, False, None]),
        (["007", "12"], ["007", "12"]),
        (["NA", "EU", ""], ["NA", "EU", None]),
    ],
)
def test_typed_cells_are_read_as_what_they_stand_for(cells, values):
    found = read(cells).cells
    assert found == values and [*map(type, found)] == [*map(type, values)]


def test_a_comma_that_may_mean_two_things_is_refused():
    with pytest.raises(whyso.InputError, match="thousands or decimals"):
        read(["1,250", "2,000", "7"])


def test_the_models_own_categories_tell_how_a_cell_is_read():
    assert read(["1", "02"], Column("category", (1, 2))).cells == [1, 2]
    known = Column("category", ("1", " a", "None"))
    assert read(["1 ", " a", "None", "NA"], known).cells == ["1", " a", "None", None]


def test_the_kinds_of_columns():
    product = ["Credit card or prepaid card", "Checking or savings account"] * 4
    cells = {
        "complaint": [f"they charged me {n} times" for n in range(8)],
        "投诉": [f"他们向我收了{n}次费用还不退款" for n in range(8)],
        "note": ["ok"] * 8,
        "product": product,
        "city": ["New York", "Rome"] * 4,
        "sum": [1.5] * 8,
    }
    kinds = {name: own.kind for name, own in read_columns(cells, {}, are_typed=True).items()}
    assert [*kinds.values()] == ["text", "text", "text", "category", "category", "number"]
    assert read(product).kind == "text"


def test_a_row_whose_number_is_none_is_set_aside_with_its_cause(tmp_path):
    lines = [
        "text,price,category,label",
        *(f"good tea,{n},a,pos" for n in range(19)),
        "tea,?,b,neg",
    ]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    rows, _ = read_inputs(tmp_path / "rows.csv", "text", ["price", "category"], None, None, {})
    assert (rows[1].input, rows[1].label) == (
        {"text": "good tea", "price": 1, "category": "a"},
        "pos",
    )
    assert rows[-1].fault == "'price' holds '?', which is not a number"


def test_text_and_fields_settle_the_kinds_and_a_frame_keeps_its_types():
    frame = pd.DataFrame(
        {"a": ["one", "two"], "b": ["in the north", "in the south"], "c": ["1", "2"]}
    )
    rows, columns = read_inputs(frame, "a", ["b", "c"], None, None, {})
    assert [column.kind for column in columns.values()] == ["text", "category", "category"]
    assert rows[0].input["c"] == "1"
    with pytest.raises(whyso.InputError, match="is the label"):
        read_inputs(frame, ["a", "b", "c"], None, "c", None, {})
