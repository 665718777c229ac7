import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from whyso import FileError
from whyso.core.store import StoreFormat, is_store, journal_paths, open_store

FORMAT = StoreFormat("a store of notes", 7, 2, "CREATE TABLE IF NOT EXISTS notes (text)")


def write(path, format=FORMAT):
    with open_store(path, format, create=True) as connection, connection:
        connection.execute("INSERT INTO notes VALUES ('a')")
        return connection.execute("SELECT count(*) FROM notes").fetchone()[0]


@pytest.mark.parametrize("name", ["notes.sqlite", "why?mode=ro #1 100%.sqlite"])
def test_a_new_store_is_private_and_opens_again(tmp_path, name):
    path = tmp_path / name
    assert (write(path), write(path)) == (1, 2)
    assert [each.name for each in tmp_path.iterdir()] == [name]
    assert path.stat().st_mode & 0o077 == 0 and is_store(path, FORMAT)


def test_an_open_store_and_its_journals_are_made_private(tmp_path):
    path, format = tmp_path / "notes", replace(FORMAT, pragmas=("journal_mode = WAL",))
    write(path, format)
    path.chmod(0o644)
    with closing(sqlite3.connect(path)) as other:
        other.execute("SELECT * FROM notes")
        write(path, format)
        files = [each for each in (path, *journal_paths(path)) if each.exists()]
        assert [each.stat().st_mode & 0o077 for each in files] == [0, 0, 0]


@pytest.mark.parametrize("content", [b"x", b"Dear diary, " * 20, None])
def test_another_file_is_refused_and_left_as_it_is(tmp_path, content):
    path = tmp_path / "other"
    write(path, replace(FORMAT, application_id=8)) if content is None else path.write_bytes(content)
    path.chmod(0o644)
    before = path.read_bytes()
    with pytest.raises(FileError, match=r"not a store of notes|damaged"):
        write(path)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (before, 0o644)
    assert not is_store(path, FORMAT)


def test_a_newer_store_is_refused_and_a_missing_one_is_not_made(tmp_path):
    write(tmp_path / "notes", replace(FORMAT, version=3))
    with pytest.raises(FileError, match="format version 3; this one reads up to version 2"):
        write(tmp_path / "notes")
    with (
        pytest.raises(FileError, match="missing"),
        open_store(tmp_path / "a", FORMAT, create=False),
    ):
        pass
    assert not (tmp_path / "a").exists()
