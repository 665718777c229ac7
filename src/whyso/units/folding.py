"""One spelling for a word, whatever its case, its kind of apostrophe or its Unicode form."""

import unicodedata

from whyso.units import breaks


def fold_word(word: str) -> str:
    """Return a word in lower case and in NFC, with plain apostrophes."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word).lower().replace("’", "'")


def folded_words(text: str) -> list[str]:
    """Return the words of a text, each folded."""
    return [fold_word(text[start:end]) for start, end in breaks.words(text)]
