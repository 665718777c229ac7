"""A study and its answers, in SQLite. This is a stored format."""

import hashlib
import hmac
import json
import os
import secrets
import sqlite3
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import product
from pathlib import Path

import msgspec

from whyso.core.errors import FileError, quote
from whyso.core.files import expand, replacing
from whyso.core.protection import make_private_file, make_private_folder
from whyso.studies.designs import Participant
from whyso.studies.material import Material

NAME = "study.sqlite"
VERSION = 1
_APPLICATION = 0x57485955
# Without row ids, not even the order of arrival is kept.
_SCHEMA = f"""
CREATE TABLE study (link TEXT, secret TEXT, material BLOB);
CREATE TABLE participants (id TEXT PRIMARY KEY, condition TEXT, swapped INTEGER) WITHOUT ROWID;
CREATE TABLE answers (
    participant TEXT, step TEXT, answer TEXT, PRIMARY KEY (participant, step)
) WITHOUT ROWID;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
"""

Answers = dict[str, dict[str, str]]  # By step, and by question.


def check_free(folder: Path) -> None:
    """Answers cannot be made again, so a study is never replaced."""
    if os.path.lexists(folder / NAME):
        raise FileError(f"{quote(str(folder), 200)} holds a study already. Choose another folder.")
    try:
        make_private_folder(folder)
    except OSError as error:
        raise FileError(
            f"Cannot use {quote(str(folder), 200)} as a folder: {error.strerror}."
        ) from None


def create(folder: Path, material: Material) -> None:
    check_free(folder)
    row = secrets.token_urlsafe(16), secrets.token_hex(16), msgspec.json.encode(material)
    with replacing(folder / NAME) as path, _told(path):
        make_private_file(path)
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.executescript(_SCHEMA)
            connection.execute("INSERT INTO study VALUES (?, ?, ?)", row)


class Store:
    """Any thread may use it. What a method has written is on the disk when it returns."""

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = expand(folder) / NAME, threading.Lock()
        name = quote(str(self._path), 200)
        if not self._path.is_file():
            raise FileError(f"There is no {name}. Make it with: whyso study create")
        with _told(self._path):
            own = self._connection = sqlite3.connect(self._path, 30, check_same_thread=False)
            application, version = (
                own.execute(f"PRAGMA {n}").fetchone()[0] for n in ("application_id", "user_version")
            )
            if application != _APPLICATION:
                raise FileError(f"{name} is not the store of a study. Name another folder.")
            if version > VERSION:
                raise FileError(f"{name} was made by a newer whyso. Upgrade whyso to open it.")
            with suppress(OSError):  # A copy that is another's, or read-only, can still be read.
                make_private_file(self._path)
            own.execute("PRAGMA synchronous = EXTRA")
            link, secret, material = own.execute("SELECT * FROM study").fetchone()
            self.link: str = link
            self._secret: bytes = secret.encode()
            self.material = msgspec.json.decode(material, type=Material)

    def close(self) -> None:
        self._connection.close()

    def code(self, participant: str) -> str:
        """The completion code, which cannot be worked out from the id."""
        return hmac.new(self._secret, participant.encode(), hashlib.sha256).hexdigest()[:8].upper()

    def enrol(self, participant: str) -> bool:
        """At random among the emptiest cells of condition and order. False if the study is full."""
        plan = self.material.plan
        with self._using() as connection:
            connection.execute("BEGIN IMMEDIATE")
            if connection.execute(
                "SELECT 1 FROM participants WHERE id = ?", [participant]
            ).fetchone():
                return True
            filled = Counter(connection.execute("SELECT condition, swapped FROM participants"))
            if filled.total() >= plan.participants:
                return False
            groups = Counter(condition for condition, _ in filled.elements())
            cell = min(
                product(plan.conditions, (0, 1)),
                key=lambda own: (groups[own[0]], filled[own], secrets.randbits(32)),
            )
            connection.execute("INSERT INTO participants VALUES (?, ?, ?)", [participant, *cell])
        return True

    def record(self, participant: str, step: str, answer: dict[str, str]) -> bool:
        """The first answer stands. False where this one differs from it."""
        key, text = [participant, step], json.dumps(answer, sort_keys=True)
        with self._using() as connection:
            connection.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", [*key, text])
            query = "SELECT answer FROM answers WHERE participant = ? AND step = ?"
            return bool(connection.execute(query, key).fetchone() == (text,))

    def people(self, only: str | None = None) -> list[tuple[Participant, Answers]]:
        where, given = (" WHERE {} = ?", [only]) if only is not None else ("", [])
        answers: dict[str, Answers] = defaultdict(dict)
        with self._using() as connection:
            connection.execute("BEGIN")
            for who, step, text in connection.execute(
                "SELECT * FROM answers" + where.format("participant"), given
            ):
                answers[who][step] = json.loads(text)
            rows = connection.execute("SELECT * FROM participants" + where.format("id"), given)
            return [
                (Participant(who, own, bool(swapped)), answers[who]) for who, own, swapped in rows
            ]

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        with self._lock, _told(self._path), self._connection:
            yield self._connection


@contextmanager
def _told(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise FileError(
            f"Cannot use {quote(str(path), 200)} ({error}). The disk may be full, or the file "
            "damaged: make room, or restore it from a copy."
        ) from None
