"""A study's material and its answers, in SQLite. This is a stored format."""

import hashlib
import hmac
import json
import os
import secrets
import sqlite3
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import TypeAlias

import msgspec

from whyso.core.errors import FileError, quote
from whyso.core.files import expand, make_private_folder, replacing
from whyso.core.store import StoreFormat, connect, open_store, store_errors
from whyso.studies.designs import Participant
from whyso.studies.material import StudyMaterial

STORE_NAME = "study.sqlite"
_FORMAT = StoreFormat(
    noun="the store of a study",
    application_id=0x57485955,
    version=1,
    # Without row ids, not even the order of arrival is kept.
    schema="""
CREATE TABLE study (link TEXT, secret TEXT, material BLOB);
CREATE TABLE participants (id TEXT PRIMARY KEY, condition TEXT, swapped INTEGER) WITHOUT ROWID;
CREATE TABLE answers (
    participant TEXT, step TEXT, answer TEXT, PRIMARY KEY (participant, step)
) WITHOUT ROWID""",
    pragmas=("synchronous = EXTRA",),
    if_foreign="Name another folder, or make a study with: whyso study create",
    if_unusable="The disk may be full: make room on it.",
    if_damaged="Restore it from a copy.",
)

Answers: TypeAlias = dict[str, dict[str, str]]  # By step, and by question.


def prepare_folder(folder: Path) -> None:
    """Make a folder for a new study. One that holds a study is refused, to keep its answers."""
    name = quote(str(folder), 200)
    if os.path.lexists(folder / STORE_NAME):
        raise FileError(f"{name} holds a study already. Choose another folder.")
    try:
        make_private_folder(folder)
    except OSError as error:
        raise FileError(
            f"Cannot use {name} as a folder ({error.strerror}). Choose another."
        ) from None


def create(folder: Path, material: StudyMaterial) -> None:
    """Write a new store into a folder, with a random link and a secret for completion codes."""
    prepare_folder(folder)
    row = secrets.token_urlsafe(16), secrets.token_hex(16), msgspec.json.encode(material)
    with (
        replacing(folder / STORE_NAME) as path,
        open_store(path, _FORMAT, create=True) as connection,
    ):
        connection.execute("INSERT INTO study VALUES (?, ?, ?)", row)
        connection.commit()


class StudyStore:
    """An open study. Any thread may use it, and what is written is on disk at once."""

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = expand(folder) / STORE_NAME, threading.Lock()
        self._connection = connect(self._path, _FORMAT, create=False)
        with self._transaction() as connection:
            ((link, secret, material),) = connection.execute("SELECT * FROM study")
            self.link: str = link  # The secret part of the participants' address.
            self._secret: bytes = secret.encode()
            self.material = msgspec.json.decode(material, type=StudyMaterial)

    def close(self) -> None:
        self._connection.close()

    def code(self, participant: str) -> str:
        """Return a participant's completion code, which cannot be worked out from the id."""
        return hmac.new(self._secret, participant.encode(), hashlib.sha256).hexdigest()[:8].upper()

    def enrol(self, participant: str) -> bool:
        """Assign at random to one of the emptiest conditions and orders. False if it is full."""
        plan, known = self.material.plan, "SELECT 1 FROM participants WHERE id = ?"
        with self._transaction() as connection:
            connection.execute("BEGIN IMMEDIATE")
            if connection.execute(known, [participant]).fetchone():
                return True
            by_cell = Counter(connection.execute("SELECT condition, swapped FROM participants"))
            if by_cell.total() >= plan.participants:
                return False
            by_condition = Counter(condition for condition, _ in by_cell.elements())
            emptiest = min(
                product(plan.conditions, (0, 1)),
                key=lambda cell: (by_condition[cell[0]], by_cell[cell], secrets.randbits(32)),
            )
            connection.execute(
                "INSERT INTO participants VALUES (?, ?, ?)", [participant, *emptiest]
            )
        return True

    def record(self, participant: str, step: str, answer: dict[str, str]) -> bool:
        """Store an answer. The first one to a step stands: False means that this one differs."""
        key, text = [participant, step], json.dumps(answer, sort_keys=True)
        with self._transaction() as connection:
            connection.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", [*key, text])
            query = "SELECT answer FROM answers WHERE participant = ? AND step = ?"
            return bool(connection.execute(query, key).fetchone() == (text,))

    def people(self, only: str | None = None) -> list[tuple[Participant, Answers]]:
        """Return every participant with their answers, or the one whose id is `only`."""
        query, values = "SELECT * FROM participants LEFT JOIN answers ON participant = id", []
        if only is not None:
            query, values = f"{query} WHERE id = ?", [only]
        answers: dict[Participant, Answers] = defaultdict(dict)
        with self._transaction() as connection:
            for id, condition, swapped, _, step, text in connection.execute(query, values):
                by_step = answers[Participant(id, condition, bool(swapped))]
                if step is not None:
                    by_step[step] = json.loads(text)
        return [*answers.items()]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, store_errors(self._path, _FORMAT), self._connection:
            try:
                yield self._connection
            except (ValueError, msgspec.DecodeError) as error:  # A row that cannot be decoded.
                raise sqlite3.DataError(error) from None
