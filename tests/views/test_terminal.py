"""A report on a terminal."""

import io
import re
import unicodedata
from contextlib import redirect_stdout

from hypothesis import assume, given
from hypothesis import strategies as st
from rich.cells import cell_len

import whyso
from tests.support import Recorder, rendered
from tests.views.explained import HOSTILE, TEXT, explained, on_terminal


def test_without_colour_signs_stand_under_the_words():
    lines = on_terminal(explained(), 100, None).splitlines()
    at = lines.index(f"  {TEXT}")
    assert lines[at + 1][lines[at].index("great") :].startswith("+++")
    assert lines[at + 1][lines[at].index("dull") :].startswith("--")


def test_colour_is_only_for_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def printed(stream):
        with redirect_stdout(stream):
            return str(why)

    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    why = explained()
    assert "\x1b[" in printed(Terminal())
    assert "\x1b" not in printed(io.StringIO())
    assert printed(io.TextIOWrapper(io.BytesIO(), "ascii")).isascii()
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in printed(Terminal())


@given(st.text(max_size=60) | st.just("长" * 70 + " x"), st.text(), st.sampled_from([40, 60, 80]))
def test_any_text_stays_inert_and_within_the_width(text, label, width):
    assume(text.strip())
    why = whyso.explain(whyso.model(Recorder(), labels=[label]), text, budget=200)
    shown = on_terminal(why, width, None)
    assert max(map(cell_len, shown.split("\n"))) <= width
    for output in (shown, why._repr_html_(), repr(why), rendered(why, "json").decode()):
        assert not [c for c in output if unicodedata.category(c) == "Cc" and c not in "\n\t"]


def test_escapes_and_markup_are_shown_not_obeyed():
    shown = on_terminal(explained(HOSTILE, ["a", "\x1b[31m[bold]"]), 100, "truecolor")
    plain = re.sub(r"\x1b\[[\d;]+m", "", shown)
    assert not re.search("[\x1b\x07\x9b\u202e]", plain)
    assert r"\x1b[31m[bold]" in plain
    assert r"\u202eab [red]" in plain
