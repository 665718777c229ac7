"""The endings of data files' names, by what they say of the format."""

from pathlib import PurePath

JSON = (".json", ".jsonl", ".ndjson")
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
ARROW = (".parquet", ".arrow", ".feather")
# Text whose layout only its content tells.
TEXT = (".txt", ".tab", ".dat", ".data", ".label", ".train", ".dev", ".val", ".valid", ".test")
# Never one text: a .json file may be.
TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", *SPREADSHEETS, *ARROW)


def suffix_of(path: PurePath) -> str:
    """Return a name's ending in lower case, less any .gz."""
    return PurePath(path.name.lower().removesuffix(".gz")).suffix
