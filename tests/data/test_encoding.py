"""A file's bytes become its own text, or an error that names the encoding."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.data.support import as_csv, read
from tests.probes.treebanks import line
from whyso.data.encoding import decode
from whyso.data.formats.conllu import read_trees
from whyso.data.loading import read_examples
from whyso.data.text_files import read_text

FRENCH = ["le café est très bon", "la soupe était froide"]
POLISH = ["zupa była słona", "dobra kawa"]


def saved(texts, encoding):
    return as_csv([(text, at % 2) for at, text in enumerate(texts)]).encode(encoding)


def texts_in(folder, content, **options):
    return [each.input for each in read(folder, "a.csv", content, **options)]


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1252", FRENCH),
        ("cp1252", ["schöne Suppe", "kalter Tee"]),
        ("cp1252", ["el niño come", "sopa fría"]),
        ("cp1252", ["I don’t like it, it’s cold", "“great” – really"]),
        ("cp1250", POLISH),
        ("cp1250", ["polévka byla slaná", "dobrá káva"]),
        ("cp1254", ["çorba çok güzel", "soğuk çay"]),
        ("cp1251", ["Отличный фильм, всем советую", "очень скучная книга"]),
        ("mac-roman", FRENCH),
        ("cp932", ["このスープはとても美味しいです", "お茶が冷たかった"]),
        ("gbk", ["这个汤非常好喝，我很喜欢", "茶是凉的，服务也不好"]),
        ("utf-16", ["อาหารอร่อยมากและบริการดีเยี่ยมจริงๆนะครับทุกคน👍", "上下"]),
        ("utf-16-be", FRENCH),
        ("utf-32", POLISH),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_short_file_is_read_with_no_option(tmp_path, encoding, texts):
    assert texts_in(tmp_path, saved(texts, encoding)) == texts


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1252", ["déjà vu", "è buono"]),
        ("cp1252", ["only £5", "ok"]),
        ("cp1252", ["naïve café", "cold tea"]),
        ("cp1250", ["čaj", "ok"]),
        ("iso8859-2", ["są świeże", "ok"]),
        ("mac-roman", ["it’s fine", "ok"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unclear_file_is_read_rightly_or_asks_for_its_encoding(tmp_path, encoding, texts):
    content = saved(texts, encoding)
    try:
        assert texts_in(tmp_path, content) == texts
    except whyso.FileError as error:
        assert "encoding= or --encoding" in str(error)
    assert texts_in(tmp_path, content, encoding=encoding) == texts


@given(
    st.lists(
        st.sampled_from(["\x1b[1m", "\x01", "+AGE-", "~{<:~}", '<meta charset="cp1251">', " "])
        | st.characters(codec="utf-8", exclude_characters="\0\ufeff"),
        max_size=30,
    ).map("".join),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_unicode_text_is_read_as_it_is(text, encoding):
    assert decode(text.encode(encoding), "It", "") == text


def test_a_late_first_accent_is_read_in_utf8_and_never_guessed_at_otherwise(tmp_path):
    texts = ["cold tea again " * 100] * 1_000 + POLISH * 3
    assert texts_in(tmp_path, saved(texts, "utf-8")) == texts
    with pytest.raises(whyso.FileError, match="--encoding"):
        texts_in(tmp_path, saved(texts, "cp1250"))
    assert texts_in(tmp_path, saved(texts, "cp1250"), encoding="cp1250") == texts


@pytest.mark.parametrize(
    "content",
    [
        saved(FRENCH * 9, "cp1252") + saved(["un café"], "utf-8"),
        saved(["un café"], "utf-8") + saved(FRENCH * 9, "cp1252"),
        saved(FRENCH * 30_000, "utf-8") + saved(FRENCH, "cp1252"),
        "text\nle café était très bon".encode() + b"\xe2\x80 fin\n",
    ],
    ids=["utf-8 last", "utf-8 first", "late", "cut character"],
)
def test_a_file_of_two_encodings_is_refused(tmp_path, content):
    with pytest.raises(whyso.FileError, match="--encoding"):
        read(tmp_path, "a.csv", content)


def test_a_named_encoding_that_does_not_fit_gives_the_line(tmp_path):
    with pytest.raises(whyso.FileError, match=r"not in the encoding utf-8 \(see line 2\)"):
        read(tmp_path, "a.csv", saved(POLISH, "cp1250"), encoding="utf-8")


def test_joined_files_have_a_byte_order_mark_each(tmp_path):
    assert texts_in(tmp_path, saved(POLISH, "utf-8-sig") * 2) == POLISH * 2


def test_every_reader_detects_alike(tmp_path):
    (folder := tmp_path / "texts" / "neg").mkdir(parents=True)
    (path := folder / "a.txt").write_text(POLISH[0], "cp1250")
    assert read_text(path) == read_examples(folder.parent)[0].input == POLISH[0]
    words = POLISH[0].split()
    content = "".join(line(at, word, head="_") for at, word in enumerate(words, 1))
    (path := tmp_path / "a.conllu").write_text(content, "cp1250")
    assert [row[1] for tree in read_trees(path) for row in tree.rows] == words
