"""How often each detector of encodings reads a CSV file rightly, refuses it, or misreads it.

    python -m benchmarks.encodings [--seed N] [--files N]

The texts are the translated messages of the system's programs, from /usr/share/locale, and book
reviews for English. A detector that is not installed is left out: charset-normalizer,
chardetng-py, cchardet, bytesense, PyICU.
"""

import argparse
import csv
import gettext
import io
import re
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random

from benchmarks import common
from whyso.core.errors import FileError
from whyso.data.encoding import decode

LOCALES = Path("/usr/share/locale")
ROWS = (2, 10, 200)
WESTERN = ("fr", "de", "es", "pt", "it", "sv", "da", "nl")
# For each group of files, the encodings and the languages that are saved in them.
GROUPS = {
    "Unicode": dict.fromkeys(("utf-8", "utf-8-sig", "utf-16"), ("fr", "pl", "tr", "ru", "ja")),
    "English": {"cp1252": ("en",)},
    "Western": {"cp1252": WESTERN},
    "Central European": {"cp1250": ("pl", "cs", "hu", "sk", "hr", "sl")},
    "Turkish": {"cp1254": ("tr",)},
    "Baltic": {"cp1257": ("lt", "lv", "et")},
    "other alphabets": {
        "cp1251": ("ru", "uk", "bg"),
        "cp1253": ("el",),
        "cp1255": ("he",),
        "cp1256": ("ar",),
        "cp874": ("th",),
    },
    "East Asian": {"cp932": ("ja",), "gbk": ("zh_CN",), "cp950": ("zh_TW",), "cp949": ("ko",)},
    "Mac and DOS": dict.fromkeys(("mac-roman", "cp850"), ("fr", "de", "es")),
    "rarer encodings": {
        "iso8859-2": ("pl", "cs"),
        "iso8859-15": ("fr",),
        "cp852": ("pl", "cs"),
        "cp857": ("tr",),
        "cp866": ("ru",),
        "koi8-r": ("ru",),
        "mac-latin2": ("cs",),
        "euc-jp": ("ja",),
    },
}
PLAIN = ("good soup", "cold tea again", "the bus was late", "a fine film", "would not buy it again")
# What an English file holds beyond ASCII.
SIGNS = (
    "it’s fine",
    "“good” soup",
    "a nice café",
    "only £5",
    "€20 is a lot",
    "well… no",
    "so – so",
)
ODD = ("good 👍", "é", "\x1b[1mbold\x1b[0m", "a\x01b\x02c", "1+AGE-2", "~{<:Ky2;S{#,~}", "\x85\xa0")


@cache
def messages(language):
    """Return the sentences of a language that have no format code and no line break."""
    if language == "en":  # With the marks that a word processor puts in.
        lines = (line for row in common.rows("reviews/books") for line in row["text"].splitlines())
        quoted = (re.sub('"(.*?)"', r"“\1”", line[:300]) for line in lines if line.strip())
        return [line.replace("'", "’").replace("...", "…").replace("--", "–") for line in quoted]
    found = set()
    for path in sorted((LOCALES / language / "LC_MESSAGES").glob("*.mo")):
        if not path.name.startswith("iso"):  # Lists of foreign names.
            with path.open("rb") as file:
                try:
                    found.update(gettext.GNUTranslations(file)._catalog.values())
                except (OSError, ValueError, IndexError):
                    continue
    usable = [m for m in found if 8 <= len(m) <= 90 and not re.search(r"[%\n\t_<{=/\\]|--", m)]
    if not usable:
        raise SystemExit(f"{LOCALES} has no messages in the language {language}.")
    return sorted(usable)


@cache
def encodable(language, encoding):
    """Return those of them that an encoding can hold."""
    texts = messages(language)
    return [text for text in texts if text.encode(encoding, "replace").decode(encoding) == text]


def table(texts):
    """Return a CSV file with these texts."""
    csv.writer(output := io.StringIO()).writerows(
        [("text", "label"), *((text, at % 2) for at, text in enumerate(texts))]
    )
    return output.getvalue()


def files(seed, count):
    """Yield the group, the bytes and the true text of each file."""
    rng = Random(seed)
    for rows in ROWS:
        for group, encodings in GROUPS.items():
            pairs = [(e, language) for e, own in encodings.items() for language in own]
            for at in range(count):
                encoding, language = pairs[at % len(pairs)]
                while (text := table(rng.sample(encodable(language, encoding), rows))).isascii():
                    pass
                yield group, text.encode(encoding), text
        for at in range(count):
            plain = rng.choices(PLAIN, k=rows - 1)
            text = table([*plain, rng.choice(SIGNS)])
            yield "English with a sign", text.encode("cp1252"), text
            text = table([*plain, (*SIGNS, *ODD)[at % (len(SIGNS) + len(ODD))]])
            yield "odd UTF-8", text.encode(), text
            foreign = [m for m in encodable(rng.choice(WESTERN), "cp1252") if not m.isascii()]
            one, other = (table(rng.sample(foreign, rows // 2)) for _ in range(2))
            yield "UTF-8 joined to cp1252", one.encode() + other.encode("cp1252"), one + other
    for group in ("Western", "Central European", "Turkish"):
        ((encoding, languages),) = GROUPS[group].items()
        for at in range(3 * count):
            own, accents = encodable(languages[at % len(languages)], encoding), 0
            while accents not in (1, 2):
                text = table(" ".join(each.split()[:3]) for each in rng.sample(own, 2))
                accents = sum(not character.isascii() for character in text)
            yield f"{group}, 1 or 2 accents", text.encode(encoding), text
    for at in range(count // 4):
        encoding, language = [("utf-8", "pl"), ("cp1250", "pl"), ("cp1252", "fr")][at % 3]
        text = table(
            [*rng.choices(PLAIN, k=20_000), *rng.sample(encodable(language, encoding), 50)]
        )
        yield "ASCII for 300 kB", text.encode(encoding), text


def by_whyso(data):
    """Return whyso's reading of a file, or None where it refuses."""
    try:
        return decode(data, "The file", "")
    except FileError:
        return None


def chardet_best(data):
    import chardet

    return chardet.detect(data, max_bytes=len(data), compat_names=False)["encoding"]


def charset_normalizer_best(data):
    from charset_normalizer import from_bytes

    return getattr(from_bytes(data).best(), "encoding", None)


def chardetng_best(data):
    from chardetng_py import detect

    # It leaves byte order marks to its caller, and its names are those of the web.
    name = "utf-16" if data.startswith(b"\xff\xfe") else detect(data, allow_utf8=True)
    return {"windows-874": "cp874", "Shift_JIS": "cp932", "EUC-KR": "cp949"}.get(name, name)


def cchardet_best(data):
    import cchardet

    return cchardet.detect(data)["encoding"]


def bytesense_best(data):
    from bytesense import from_bytes

    return from_bytes(data).encoding


def icu_best(data):
    from icu import CharsetDetector

    return CharsetDetector(data).detect().getName()


def reader(detector):
    """Return a function from bytes to text, or to None where no detected codec fits."""

    def read(data):
        try:
            return data.decode(detector(data) or "").removeprefix("\ufeff")
        except (LookupError, UnicodeError):
            return None

    return read


def installed():
    """Yield the name and the reader of each detector that can be imported."""
    readers = {
        "whyso": by_whyso,
        "chardet": reader(chardet_best),
        "charset-normalizer": reader(charset_normalizer_best),
        "chardetng": reader(chardetng_best),
        "cchardet": reader(cchardet_best),
        "bytesense": reader(bytesense_best),
        "ICU": reader(icu_best),
    }
    for name, read in readers.items():
        with suppress(ImportError):
            read(b"text")
            yield name, read


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--files", type=int, default=60, help="of each group and size")
    arguments = parser.parse_args()
    readers, counts = dict(installed()), defaultdict(Counter)
    for group, data, text in files(arguments.seed, arguments.files):
        counts[group]["files"] += 1
        for name, read in readers.items():
            found = read(data)
            counts[group][name, "refused" if found is None else found == text] += 1
    counts["all"] = sum(counts.values(), Counter())
    print("Each cell is misread / refused.\n")
    print("| files | count |", " | ".join(readers), "|\n" + "|---" * (len(readers) + 2) + "|")
    for group, own in counts.items():
        cells = (f"{own[name, False]} / {own[name, 'refused']}" for name in readers)
        print(f"| {group} | {own['files']} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
