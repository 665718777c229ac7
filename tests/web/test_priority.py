"""Quick requests go ahead of background work."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import whyso
from tests.support import words
from tests.tiny import deep
from whyso.api.explain import make_explainer
from whyso.core.progress import Progress
from whyso.web.workbench.jobs import PriorityGate


def test_an_edit_within_a_paused_pass_disturbs_neither():
    model, text, answers = whyso.model(deep("bert")), words(12), []
    gate, alone = PriorityGate(), model.score(["a b"]).scores

    def ask():
        with gate.priority(model):
            answers.append(model.score(["a b"]).scores)

    def pause():
        if len(asked) < 40 and threading.current_thread() is threading.main_thread():
            asked.append(pool.submit(ask))
            while not (gate.requests or asked[-1].done()):
                time.sleep(0.001)
        gate.give_way()

    with ThreadPoolExecutor(1) as pool:
        progress, asked = Progress(), []
        progress.pause = pause
        why = make_explainer(model, method="shapley", budget=300).explain(text, progress)
    np.testing.assert_allclose(answers, [alone] * 40, atol=1e-7)
    expected = whyso.explain(model, text, method="shapley", budget=300).weights
    np.testing.assert_allclose(why.weights, expected, atol=1e-3)
