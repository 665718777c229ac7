"""Lists of poor reasons as people type them."""

import pytest

import whyso
from tests.support import SAMPLES
from whyso.cli.options import PoorReasonFlags
from whyso.data.reason_files import encode_reason_file, read_reason_file

WORDS = ("north", "New York", "O'Brien")
TYPED = [
    "north, New York, O'Brien",
    "north;New York;O'Brien;",
    "north\tNew York\tO'Brien",
    "north, New York, O'Brien.",
    "- north\n* New York\n•O'Brien",
    "-north\n  - [ ] New York\n– O'Brien.",
    "1. north\n2) New York\n(3) O'Brien",
    "a) north\nb) New\xa0York\n3.O'Brien",
    "\"north\"\n“New York”\n'O'Brien'",
    '["north", "New York", "O\'Brien"]',
    "[north, New York, O'Brien]",
    "**north**\n`New York`\nO'Brien  # a name, for one",
    "| north | New York | O'Brien |",
]
FILED = [
    "# Places\nnorth\nNew York\n\n// Names\nO'Brien",
    "Poor reasons:\n- north\n- New York\n- O'Brien",
    'sep=;\r\nWord;Note\r\nnorth;a region\r\nNew York;\r\n;;\r\nO\'Brien;"a name; Irish"\r\n',
    "word,remarks\nnorth,a region\n,\nNew York,\nO'Brien,",
    ",word\n0,north\n1,New York\n2,O'Brien",
    "| word |\n|---|\n| north |\n| New York |\n| O'Brien |",
    '[\n  "north",\n  "New York",\n  "O\'Brien"\n]',
    "# whyso poor reasons, version 1,\nnorth,\nNew York,\nO'Brien,",
]


@pytest.mark.parametrize("text", TYPED + FILED)
def test_a_typed_file_gives_the_clean_list(tmp_path, text):
    (path := tmp_path / "list.txt").write_bytes(text.encode())
    assert PoorReasonFlags(poor_file=[path]).reasons().words == WORDS


@pytest.mark.parametrize("text", TYPED)
def test_a_typed_argument_gives_the_clean_list(text):
    assert whyso.PoorReasons(words=text).words == WORDS
    assert whyso.PoorReasons(words=text.split("\n")).words == WORDS
    assert PoorReasonFlags(poor_word=[text]).reasons().words == WORDS


@pytest.mark.parametrize(
    "word", [",", "!!!", "-", ":-)", "#fail", "C++", "1,000", "3.5", "Mr.", "[deleted]", "'tis"]
)
def test_signs_that_belong_to_a_word_stay(word):
    assert whyso.PoorReasons(words=[word]).words == (word,)


def test_a_quoted_phrase_keeps_its_comma_also_when_its_list_is_read_again():
    reasons = whyso.PoorReasons(words='"Hi, team", north')
    assert reasons.words == whyso.PoorReasons(words=reasons.words).words == ("Hi, team", "north")


@pytest.mark.parametrize("text", ["he,she", " he, she", "he;she", "he/she", '"he", "she"'])
def test_a_typed_group_gives_its_words(text):
    both = (("he", "she"), ("his", "her"))
    assert PoorReasonFlags(poor_group=[text, "his,her"]).reasons().groups == both
    assert whyso.PoorReasons(groups=[text, "his,her"]).groups == both
    assert whyso.PoorReasons(groups=text).groups == both[:1]


def test_a_list_has_version_2_only_where_an_entry_names_its_kind():
    sample = SAMPLES / "poor-reasons-v2.txt"
    entries = ["#fail", "Hi, team (phrase)", "a link (address)", "<br> (markup)"]
    assert read_reason_file(sample) == entries
    assert encode_reason_file(entries) == sample.read_bytes()
    assert encode_reason_file(["#fail"]).startswith(b"# whyso poor reasons, version 1\n")
