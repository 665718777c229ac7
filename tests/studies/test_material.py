"""Choosing and explaining the items."""

import re
import tomllib

import numpy as np
import pytest

from tests.pages import likes_great, texts_sent
from tests.servers import scripted
from tests.studies.helpers import USUAL, make_study
from tests.support import ROOT
from whyso.core import entry_points
from whyso.core.progress import Progress


@pytest.mark.parametrize("count", [2, 6, 10])
def test_always_guessing_one_label_scores_a_half(count, tmp_path):
    study = make_study(tmp_path, f'{USUAL}design = "simulation"\nitems = {count}\nexamples = 2')
    for part in (study.material.items[:2], study.material.items[2:]):
        assert np.mean([item.answers[0] for item in part]) == 0.5
        assert np.mean([item.answers[0] == item.truth for item in part]) == 0.5


def test_a_plug_in_method_is_a_condition(tmp_path, monkeypatch):
    example = ROOT / "examples" / "plugin"
    declared = tomllib.loads((example / "pyproject.toml").read_text())["project"]["entry-points"]
    (folder := tmp_path / "site" / "example-1.dist-info").mkdir(parents=True)
    (folder / "entry_points.txt").write_text(
        f"[whyso.methods]\nrise = {declared['whyso.methods']['rise']}"
    )
    for path in (example, folder.parent):
        monkeypatch.syspath_prepend(path)
    entry_points._installed.cache_clear()
    try:
        study = make_study(tmp_path, f'{USUAL}design = "trust"\nitems = 2\nconditions = ["rise"]')
    finally:
        entry_points._installed.cache_clear()
    assert study.material.items[0].explanations["rise"][0].run.method == "rise"


def test_a_hosted_models_calls_are_told_before_they_are_made(tmp_path, monkeypatch):
    class Listener(Progress):
        def tell(self, message):
            told.append(
                (int(re.search(r"([\d,]+) calls", message)[1].replace(",", "")), texts_sent(server))
            )

    told = []
    for module in ("studies.material", "api.explain"):
        monkeypatch.setattr(f"whyso.{module}.new_progress", lambda **_: Listener())
    with scripted(likes_great) as server:
        address = f"{server.url}/predict?key=secret"
        text = f'design = "trust"\nitems = 2\nbudget = 40\n{USUAL.replace("box.json", address)}'
        make_study(tmp_path, text).close()
    assert told == [(80, 0), (80, 80)] and 80 < texts_sent(server) <= 160
    assert b"key=secret" not in (tmp_path / "study.sqlite").read_bytes()
