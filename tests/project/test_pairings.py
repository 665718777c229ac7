import pytest

from tests.kinds import kinds
from tests.pairings import PAGE, Trials

pytestmark = pytest.mark.integration


def test_each_pairing_works_or_names_one_that_does_as_the_manual_says():
    with kinds() as models:
        assert Trials(models).page() == PAGE.read_text("utf-8"), "Run: python -m tests.pairings"
