"""Matching the labels in a file to a model's."""

import pytest

from whyso.data.labels import ModelLabels


@pytest.mark.parametrize(
    ("given", "labels", "column"),
    [
        ("positive", ("NEGATIVE", "POSITIVE"), 1),
        (1.0, ("a", "b"), 1),
        ("1", (1, 2), 0),
        (0, (1, 2), None),
        ("x", ("a",), None),
        (None, (0, 1), None),
    ],
)
def test_a_rows_label_is_found_by_name_before_position(given, labels, column):
    assert ModelLabels((*labels,), (*range(len(labels)),)).find(given) == column
