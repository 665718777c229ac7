"""Writing the words, rules and patterns of a glass box as unambiguous text."""

import json

from whyso.glassbox.structures import Arc, Pattern, WordRule


def quote_word(word: str) -> str:
    """Quote a word as JSON does, with any character that cannot be seen written as its code."""
    return json.dumps(word, ensure_ascii=not word.isprintable())


def condition_text(rule: WordRule) -> str:
    """Return a rule's condition, as in: has "not" and lacks "bad"."""
    tests = [f"has {quote_word(word)}" for word in rule.has]
    tests += [f"lacks {quote_word(word)}" for word in rule.lacks]
    return " and ".join(tests)


def symbol_text(arc: Arc) -> str:
    """Return an arc's word in quotation marks, or the name of its class in brackets."""
    return f"[{quote_word(str(arc.among))[1:-1]}]" if arc.word is None else quote_word(arc.word)


def pattern_text(pattern: Pattern) -> str:
    """Return a pattern, as in: "not" ..3 "good", where at most 3 words may come between."""
    first, *rest = pattern.arcs
    gaps = ({None: " ... ", 0: " "}.get(arc.gap, f" ..{arc.gap} ") for arc in rest)
    return symbol_text(first) + "".join(g + symbol_text(a) for g, a in zip(gaps, rest, strict=True))
