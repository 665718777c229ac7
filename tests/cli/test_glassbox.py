"""Which options of `whyso glassbox` go together."""

import pytest

import whyso
from tests.support import whyso_says


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "no data to train on"),
        ("--compare --model a.skops", "no data to train on"),
        ("--imitate --model a.skops", "no data to train on"),
        ("a.csv --imitate", "no model to imitate"),
        ("a.csv --size 1 --size 2", "add --compare"),
        ("a.csv --kind tree --model a.skops", "Add --imitate"),
        ("a.csv --model a.skops --size 3", "'--size' is for training"),
        ("a.csv --compare --positive yes", "'--positive' is for training"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, message):
    with pytest.raises(whyso.SettingError, match=message):
        whyso_says(f"glassbox {options}")
