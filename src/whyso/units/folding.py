"""Words in one spelling, whatever their case, their kind of apostrophe or their composition."""

import unicodedata

from whyso.units import breaks


def folded(word: str) -> str:
    return (
        word.lower()
        if word.isascii()
        else unicodedata.normalize("NFC", word).lower().replace("’", "'")
    )


def folded_words(text: str) -> list[str]:
    return [folded(text[start:end]) for start, end in breaks.words(text)]
