"""The displays of progress."""

import pytest

from whyso.views.progress import new_progress


@pytest.mark.parametrize(("lasting", "told"), [(True, "whyso: a\\x1b b\n"), (False, "")])
def test_in_a_pipe_only_a_lasting_job_writes_lines(lasting, told, capsys, monkeypatch):
    monkeypatch.delenv("WHYSO_PROGRESS", raising=False)
    progress = new_progress(lasting=lasting)
    with progress.step("Working"):
        progress.tell("a\x1b\nb")
    assert capsys.readouterr().err == told


@pytest.mark.integration
def test_a_notebook_shows_progress_and_then_the_card():
    import nbclient
    import nbformat

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            shown.append(message["content"].get("data", {}).get("text/plain", ""))
            return super().process_message(message, *rest)

    shown = []
    slow = "lambda texts: time.sleep(0.6) or [len(text) for text in texts]"
    code = f"import time, whyso\nwhyso.explain({slow}, 'a bb c')"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    bar, card = Client(notebook, timeout=120).execute().cells[0].outputs
    assert any(text.startswith("Explaining") for text in shown)
    assert bar.data["text/html"] == ""
    assert "How far to believe it" in card.data["text/html"]
