"""The workbench's queue of jobs, and their drafts."""

import numpy as np
import pytest

import whyso
from tests.support import rugged_game, words
from tests.web.serving import SLOW
from whyso.api.explain import make_explainer
from whyso.core.progress import Progress

pytestmark = pytest.mark.integration


def test_drafts_get_closer_and_change_nothing():
    class Watcher(Progress):
        wants_drafts = True

        def show(self, why, game, model):
            drafts.append(why)

    model, drafts = rugged_game(13, 0), []
    watched = make_explainer(model, method="auto").explain(model.text, Watcher())
    assert watched == drafts[-1] == whyso.explain(model, model.text)
    exact = whyso.explain(model, model.text, budget=2**13 + 9).weights
    errors = [np.linalg.norm(why.weights - exact) for why in drafts]
    assert len(drafts) > 2 and drafts[0].calls < 0.1 * watched.calls
    assert errors[0] > errors[1] > errors[-1]


def test_a_full_queue_refuses_and_an_edit_goes_ahead_of_it(client):
    [*client.revisions(edited := client.start("a b c", models=[SLOW]))]
    first = client.start(words(40), models=[SLOW])
    next(client.revisions(first))
    replies = [client.request("POST", "jobs", {"texts": ["a"]}) for _ in range(5)]
    assert [reply.status for reply in replies] == [202] * 4 + [429]
    assert "waiting already" in replies[-1].json()["error"]
    assert client.edit(edited, {0: ""})["values"] == ["b c"]
    assert client.request("GET", f"jobs/{first}").json()["state"] == "running"
    for job in (replies[0].json()["id"], first):
        client.request("DELETE", f"jobs/{job}")
        assert [*client.revisions(job)][-1]["state"] == "cancelled"
