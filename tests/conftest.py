import gc
import os
import shutil

import pytest
from hypothesis import settings

from tests.support import SST2, needs

gc.set_threshold(100_000, 20, 50)  # A full collection is slow once torch is loaded.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("long", deadline=None, max_examples=1_000, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(scope="session")
def sst2():
    """The real DistilBERT sentiment pipeline."""
    from transformers import pipeline

    return pipeline("text-classification", SST2, device="cpu")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    needs(path, "chromium is not on the PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"sst2", "browser"} & {*item.fixturenames}:
            item.add_marker(pytest.mark.integration)
