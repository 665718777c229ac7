"""Finding the splits in a data set's folder, and the files that hold each."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import TypeVar

import msgspec

from whyso.core.errors import FileError
from whyso.core.files import read_bytes
from whyso.data.formats.folders import list_folder
from whyso.data.formats.suffixes import ARROW, TABLES, TEXT, suffix_of
from whyso.data.splits import is_split_name
from whyso.data.text_files import quoted_name

_MAX_DEPTH = 3  # As deep as data/CONFIG/SPLIT/0000.parquet.
_COUNTED_SHARD = re.compile(r"(.+)-([0-9]+)-of-([0-9]+)(?:-[0-9a-f]+)?")
_NUMBERED_SHARD = re.compile(r"part[-.][0-9]+.*|[0-9_-]+|(.+?)[-_][0-9]{1,5}")

_Index = TypeVar("_Index")


class _SavedFile(msgspec.Struct):
    filename: str


class _SavedDataset(msgspec.Struct):
    """The state.json that `datasets.Dataset.save_to_disk` writes."""

    files: list[_SavedFile] = msgspec.field(name="_data_files")


class _SavedDatasetDict(msgspec.Struct):
    splits: list[str]


def find_splits(root: Path) -> dict[str, list[Path]]:
    """Return each split's files, or its one folder. Empty where `root` has a folder per label."""
    if (root / "dataset_dict.json").is_file():
        names = _read_index(root / "dataset_dict.json", _SavedDatasetDict).splits
        return {name: [root / Path(name).name] for name in names}
    if _is_saved_dataset(root):
        files = _read_index(root / "state.json", _SavedDataset).files
        return {root.name: [root / Path(each.filename).name for each in files]}
    splits = _splits_in(root, 0)
    paths = [path for own in splits.values() for path in own]
    if any(suffix_of(path) in ARROW for path in paths if path.parent != root):
        return splits
    # Tables may lie beside a folder per label, and one folder of notes beside the splits.
    used = {path.relative_to(root).parts[0] for path in paths}
    others = [p for p in list_folder(root) if p.name not in used and p.is_dir() and _holds_texts(p)]
    return splits if len(others) <= any(map(is_split_name, splits)) else {}


def check_shards(paths: list[Path]) -> None:
    """Raise unless a split has as many shards as their names say."""
    counted = [match for path in paths if (match := _COUNTED_SHARD.fullmatch(_stem(path)))]
    if counted and {int(match[3]) for match in counted} != {len(counted)}:
        raise FileError(
            f"{quoted_name(paths[0])} is one of {int(counted[0][3])} shards, and its folder has "
            f"{len(counted)}. Download the split again, or name one file."
        )


def _read_index(path: Path, kind: type[_Index]) -> _Index:
    try:
        return msgspec.json.decode(read_bytes(path).decode("utf-8-sig"), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise FileError(
            f"{quoted_name(path)} is not as `save_to_disk` writes it ({error}). Save it again."
        ) from None


def _is_saved_dataset(folder: Path) -> bool:
    return (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file()


def _holds_texts(folder: Path) -> bool:
    return any(suffix_of(path) not in TABLES for path in list_folder(folder))


def _splits_in(folder: Path, depth: int) -> dict[str, list[Path]]:
    entries = list_folder(folder)
    # Further down, train_1.txt may be one text among those of a label.
    takes_text = depth == 0 or (depth == 1 and folder.name == "data")
    splits = _group_files([p for p in entries if _is_data_file(p, takes_text)], folder.name)
    for inner in (path for path in entries if path.is_dir()) if depth < _MAX_DEPTH else ():
        own = list_folder(inner)
        if _is_saved_dataset(inner):
            splits[inner.name] = [inner]
        elif is_split_name(inner.name) and own and not _holds_texts(inner):
            splits[inner.name] = own
        elif is_split_name(inner.name) and any(path.is_dir() for path in own):
            splits[inner.name] = [inner]
        elif depth or inner.name == "data" or not _is_mostly_texts(own):
            for name, paths in _splits_in(inner, depth + 1).items():
                is_plain = name == inner.name or (inner.name == "data" and name not in splits)
                splits[name if is_plain else f"{inner.name}/{name}"] = paths
    return splits


def _is_mostly_texts(entries: list[Path]) -> bool:
    """Tell whether a folder may be a label's, in which a table is one more text."""
    texts = sum(suffix_of(path) not in TABLES and path.is_file() for path in entries)
    return 2 * texts >= len(entries) and not any(suffix_of(path) in ARROW for path in entries)


def _is_data_file(path: Path, takes_text: bool) -> bool:
    suffix = suffix_of(path)
    is_named = takes_text and suffix in (*TEXT, ".json") and is_split_name(path.name)
    return (suffix in TABLES or is_named) and path.is_file()


def _group_files(files: list[Path], folder: str) -> dict[str, list[Path]]:
    """Group shards by their split. Any other file is a split of its own."""
    groups: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for path in files:
        name, suffix = _stem(path), suffix_of(path)
        if shard := _COUNTED_SHARD.fullmatch(name):
            name = shard[1]
        elif suffix in ARROW and (shard := _NUMBERED_SHARD.fullmatch(name)):
            name = shard[1] or folder
        elif is_split_name(suffix):  # As in cooking.train.
            name += suffix
        groups[name, suffix].append(path)
    # Labels in a file of their own, as in test_text.txt and test_labels.txt.
    for name, suffix in [key for key in groups if key[0].endswith("_text") and key[1] == ".txt"]:
        split = name.removesuffix("_text")
        if (f"{split}_labels", suffix) in groups and (split, suffix) not in groups:
            groups[split, suffix] = groups.pop((name, suffix))
            groups[split, suffix] += groups.pop((f"{split}_labels", suffix))
    counts = Counter(name for name, _ in groups)
    return {
        name + suffix if counts[name] > 1 else name: paths
        for (name, suffix), paths in groups.items()
    }


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem
