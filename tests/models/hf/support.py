"""A hub that is only its local cache."""

from huggingface_hub import constants


def cached_hub(folder, monkeypatch):
    """Go offline, and return the function that gives the folder of a commit on a branch."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def snapshot(name, letter, branch):
        repository = folder / f"models--{name.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / branch).write_text(40 * letter)
        return repository / "snapshots" / (40 * letter)

    return snapshot
