"""Opening an SQLite store: private to its owner, of the right kind, and of a known version."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from whyso.core.errors import FileError, quote
from whyso.core.files import make_private_file, read_bytes, restrict_to_owner

_APPLICATION_ID_AT = 68  # In the header of an SQLite file.


@dataclass(frozen=True)
class StoreFormat:
    """One kind of SQLite file.

    Attributes:
        noun: What messages call it, such as "the store of an audit".
        application_id: The number in its header that marks the kind.
        version: The newest version of the format, kept in `user_version`.
        schema: The statements that make its tables. With IF NOT EXISTS, processes may race.
        pragmas: Set on each connection, as in "synchronous = EXTRA".
        if_foreign: The way out, where the file is of another kind.
        if_unusable: The way out, where it cannot be read or written, as on a full disk.
        if_damaged: The way out, where it is damaged.
    """

    noun: str
    application_id: int
    version: int
    schema: str
    pragmas: tuple[str, ...] = ()
    if_foreign: str = "Name another file."
    if_unusable: str = "Make room on the disk, or name another file."
    if_damaged: str = "Restore it from a copy, or name another file."


def connect(path: Path, format: StoreFormat, *, create: bool) -> sqlite3.Connection:
    """Connect to a store. Any thread may use the connection, one at a time.

    With `create`, a missing or empty file becomes a new store. A file of another kind is left
    as it is.

    Raises:
        FileError: If the file is of another kind, from a newer whyso, damaged or unusable.
    """
    name = quote(str(path), 200)
    with store_errors(path, format):
        if create and not path.exists():
            _make_private(path, format)
        if not path.is_file():
            raise FileError(f"{name} is missing, or is not a regular file. {format.if_foreign}")
        address = f"{path.absolute().as_uri()}?mode=rw"  # Or SQLite would create it open to all.
        connection = sqlite3.connect(address, timeout=60, uri=True, check_same_thread=False)
        try:
            _prepare(connection, path, format, create=create)
        except BaseException:
            connection.close()
            raise
    return connection


@contextmanager
def open_store(path: Path, format: StoreFormat, *, create: bool) -> Iterator[sqlite3.Connection]:
    """Connect for one block, in which SQLite's errors become `FileError`s."""
    with closing(connect(path, format, create=create)) as connection, store_errors(path, format):
        yield connection


@contextmanager
def store_errors(path: Path, format: StoreFormat) -> Iterator[None]:
    """Turn SQLite's errors in a block into `FileError`s that name the file and the way out."""
    name = quote(str(path), 200)
    try:
        yield
    except sqlite3.OperationalError as error:
        raise FileError(f"Cannot use {name} ({error}). {format.if_unusable}") from None
    except sqlite3.Error as error:
        raise FileError(f"{name} is damaged ({error}). {format.if_damaged}") from None


def is_store(path: Path, format: StoreFormat) -> bool:
    """Tell whether a file is a store of this kind, even a damaged one, or is empty."""
    if not path.is_file():
        return False
    header = read_bytes(path, _APPLICATION_ID_AT + 4)
    if not header or header[_APPLICATION_ID_AT:] == format.application_id.to_bytes(4):
        return True
    if not path.with_name(f"{path.name}-wal").exists():
        return False
    # A process that was killed early has left its header in the log alone.
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as connection:
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        return bool(application == format.application_id)
    return False


def journal_paths(path: Path) -> list[Path]:
    """Return the paths of the files that SQLite may keep beside a store."""
    return [path.with_name(path.name + ending) for ending in ("-wal", "-shm", "-journal")]


def _prepare(
    connection: sqlite3.Connection, path: Path, format: StoreFormat, *, create: bool
) -> None:
    name = quote(str(path), 200)
    is_empty = not path.stat().st_size  # SQLite also takes a file of one byte for empty.
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    is_new = create and is_empty and not tables
    if application != format.application_id and not is_new:
        raise FileError(f"{name} is not {format.noun}. {format.if_foreign}")
    if version > format.version:
        raise FileError(
            f"{name} was made by a newer whyso, in format version {version}; this one reads up to "
            f"version {format.version}. Upgrade whyso to open it."
        )
    if create:
        _make_private(path, format)
    else:
        with suppress(OSError):  # A copy that is another user's, or read-only, can still be read.
            make_private_file(path)
    if is_new:
        connection.executescript(
            f"BEGIN IMMEDIATE; {format.schema}; PRAGMA application_id = {format.application_id}; "
            f"PRAGMA user_version = {format.version}; COMMIT;"
        )
    for pragma in format.pragmas:
        connection.execute(f"PRAGMA {pragma}")


def _make_private(path: Path, format: StoreFormat) -> None:
    try:
        make_private_file(path)
        for journal in journal_paths(path):
            with suppress(FileNotFoundError):
                restrict_to_owner(journal)
    except OSError as error:
        raise FileError(
            f"Cannot make {quote(str(path), 200)} private ({error.strerror}). {format.if_foreign}"
        ) from None
