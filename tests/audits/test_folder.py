"""In its folder, an audit replaces or deletes only what it wrote, and never an input."""

import json
import os
import shutil
import sqlite3
from contextlib import chdir, closing

import pytest
from click.testing import CliRunner

import whyso
from tests.audits.helpers import lexicon, quick_audit, reviews
from tests.support import SAMPLES
from whyso.cli import app

DATA = reviews(6)
SAMPLE = SAMPLES / "audit-v1"


def run(out, **options):
    return quick_audit(lexicon(), DATA, out=out, **options)


def contents(folder):
    return {p.name: p.read_bytes() for p in folder.iterdir() if not p.name.startswith(".whyso.")}


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("name", ["report.html", "summary.json", "explanations.csv"])
@pytest.mark.parametrize("history", ["the user's", "edited", "a link"])
@pytest.mark.integration
def test_a_file_that_is_not_as_an_audit_wrote_it_is_never_replaced(
    tmp_path, history, name, restart
):
    (out := tmp_path / "out").mkdir()
    if history != "the user's":
        run(out, export="csv")
    if history == "a link":
        (out / name).rename(tmp_path / "kept")
        (out / name).symlink_to(tmp_path / "kept")
    else:
        with (out / name).open("a") as file:
            file.write("mine")
    before = contents(out)
    with pytest.raises(whyso.FileError, match=f"{name}.*Move or rename"):
        run(out, export="csv", restart=restart)
    assert contents(out) == before


def test_a_restart_discards_only_an_audits_own_files(tmp_path):
    run(tmp_path, export=["jsonl", "csv", tmp_path / "first.csv"])
    mine = [".lock", ".whyso-notes", "explanations.csv", "explanations.xlsx"]
    for name in [*mine, ".whyso-0123456789ab"]:
        (tmp_path / name).write_text("mine")
    run(tmp_path, restart=True)
    found = contents(tmp_path)
    assert {*found} == {*mine, "first.csv", "report.html", "summary.json", "store.sqlite"}
    assert {found[name] for name in mine} == {b"mine"}


def test_a_restart_leaves_another_programs_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as mine:
        mine.execute("CREATE TABLE mine (a)")
    before = contents(tmp_path), (tmp_path / "store.sqlite").stat().st_mode
    with pytest.raises(whyso.FileError, match="not the store"):
        run(tmp_path, restart=True)
    assert (contents(tmp_path), (tmp_path / "store.sqlite").stat().st_mode) == before


@pytest.mark.integration
def test_a_restart_mends_a_store_that_is_damaged_beyond_recognition(tmp_path):
    before = run(tmp_path)
    (tmp_path / "store.sqlite").write_bytes(b"x" * 999)
    assert run(tmp_path, restart=True) == before
    assert (tmp_path / "store.old.sqlite").read_bytes() == b"x" * 999


def test_an_earlier_export_is_renewed(tmp_path):
    run(tmp_path, sample=1, export="jsonl")
    run(tmp_path)
    assert len((tmp_path / "explanations.jsonl").read_text().splitlines()) == len(DATA)


def test_an_export_that_is_read_as_data_is_neither_renewed_nor_discarded(tmp_path):
    run(tmp_path, export="csv")
    for restart in (False, True):
        with pytest.raises(whyso.SettingError, match="replace its input"):
            quick_audit(lexicon(), tmp_path / "explanations.csv", out=tmp_path, restart=restart)


def test_a_folder_with_no_manifest_resumes_and_keeps_its_files(tmp_path):
    data = json.loads((SAMPLE / "data.json").read_bytes())
    options = {"out": tmp_path, "sample": 12}
    shutil.copy(SAMPLE / "store.sqlite", tmp_path)
    quick_audit(lexicon(table=3), data, export=["jsonl", "csv", "xlsx", "parquet"], **options)
    shutil.copy(SAMPLE / "summary.json", tmp_path)
    (tmp_path / ".whyso.json").unlink()
    before = contents(tmp_path)
    del before["store.sqlite"]
    result = quick_audit(lexicon(table=3), data, **options)
    after = contents(tmp_path)
    assert {name: after[name.replace(".", ".old.")] for name in before} == before
    assert after["explanations.csv"] == before["explanations.csv"]
    assert whyso.load(tmp_path / "summary.json") == result


def test_a_report_of_the_first_release_is_kept_under_another_name(tmp_path):
    run(tmp_path)
    (tmp_path / ".whyso.json").unlink()
    (tmp_path / "report.html").write_bytes(old := "<title>Audit · whyso</title></html>".encode())
    run(tmp_path)
    assert (tmp_path / "report.old.html").read_bytes() == old


def test_the_store_is_for_its_owner_alone(tmp_path):
    out, mask = tmp_path / "out", os.umask(0o022)
    try:
        run(out)
        modes = [path.stat().st_mode & 0o777 for path in (out, out / "store.sqlite")]
        (out / "store.sqlite").chmod(0o644)
        run(out)
    finally:
        os.umask(mask)
    assert [*modes, (out / "store.sqlite").stat().st_mode & 0o777] == [0o700, 0o600, 0o600]


@pytest.mark.parametrize(
    "arguments",
    [
        "--model summary.json --out .",
        "--model m.py:f --poor-file poor.csv --export poor.csv",
        "--model m.py:f --train train.csv --export link.csv",
        "--model m.py:f --export hard.csv",
        "--model http://127.0.0.1:1/predict --cache empty.csv --poor-file empty.csv",
        "--model http://127.0.0.1:1/predict --cache c.csv --export c.csv",
        "--model http://127.0.0.1:1/predict --cache store.sqlite --out . --restart",
    ],
)
def test_no_output_replaces_an_input(tmp_path, arguments):
    for name in ("d.csv", "train.csv", "poor.csv", "summary.json", "m.py"):
        (tmp_path / name).write_text("text\na b")
    (tmp_path / "empty.csv").touch()
    (tmp_path / "link.csv").symlink_to("train.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "d.csv")
    before = contents(tmp_path)
    with chdir(tmp_path), pytest.raises(whyso.SettingError, match=r"replace (the|its) input"):
        CliRunner().invoke(app, ["audit", "d.csv", *arguments.split()], catch_exceptions=False)
    assert contents(tmp_path).items() >= before.items()
