"""Decoding a user's file, in the encoding that chardet detects unless one is named."""

from whyso.core.errors import FileError, quote

# What Windows, macOS, DOS and Unix save text in. Rarer candidates only cause wrong guesses.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1252", "cp1254", "cp1257", "cp850", "cp852", "cp857", "iso8859-2", "mac-roman"),
)
_NOT_LATIN = (
    *("cp1251", "cp1253", "cp1255", "cp1256", "cp866", "cp874", "koi8-r", "iso8859-5"),
    *("iso8859-7", "cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
)
# chardet's first choice must lead by the smaller of these, as a share of its confidence or in all.
# benchmarks/encodings.py measures what that refuses.
_LEAD_SHARE, _LEAD = 0.2, 0.02
_MIN_NOT_LATIN_CONFIDENCE = 0.15  # Two French accents can score nearly this as Russian letters.
# chardet takes a text with colour codes in it for binary.
_WITHOUT_CONTROLS = bytes.maketrans(bytes([*range(1, 9), *range(14, 32)]), b" " * 26)


def decode(data: bytes, name: str, advice: str, encoding: str | None = None) -> str:
    """Decode bytes in the given encoding, or else in the one that chardet detects.

    Raises:
        FileError: If the encoding is unclear or does not fit the whole file. The message calls the
            file `name`, and ends in `advice`.
    """
    codec = encoding or _detect(data, name, advice)
    try:
        return data.decode(codec).removeprefix("\ufeff")
    except UnicodeError as error:
        where = ""
        if isinstance(error, UnicodeDecodeError):
            line = data[: error.start].decode(codec, "replace").count("\n") + 1
            where = f" (see line {line})"
        raise FileError(f"{name} is not in the encoding {codec}{where}. {advice}") from None
    except (LookupError, ValueError):
        raise FileError(f"There is no encoding {quote(encoding)}. Try utf-8 or cp1252.") from None


def _detect(data: bytes, name: str, advice: str) -> str:
    """Return chardet's choice, unless a close rival gives another text or it looks garbled."""
    import chardet
    from ftfy.badness import is_bad

    ranked = chardet.detect_all(
        data.translate(_WITHOUT_CONTROLS),
        ignore_threshold=True,
        compat_names=False,
        include_encodings=(*_CANDIDATES, *_NOT_LATIN),
        no_match_encoding=None,
        max_bytes=len(data) + 1,
    )
    best, confidence = ranked[0]["encoding"], ranked[0]["confidence"]
    if best is None:
        raise FileError(f"{name} is binary, or in an unknown encoding. {advice}")
    close = confidence - min(_LEAD, _LEAD_SHARE * confidence)
    likely = [str(each["encoding"]) for each in ranked if each["confidence"] >= close]
    texts = {data.decode(each, "replace") for each in likely}
    if len(texts) > 1 or (best in _NOT_LATIN and confidence < _MIN_NOT_LATIN_CONFIDENCE):
        raise FileError(
            f"Cannot tell the encoding of {name} (perhaps {', '.join(likely[:3])}). {advice}"
        )
    # chardet names one encoding also for a file that was joined from two.
    if not best.startswith("utf") and is_bad(texts.pop()):
        raise FileError(f"{name} seems to mix the encodings UTF-8 and {best}. {advice}")
    return best
