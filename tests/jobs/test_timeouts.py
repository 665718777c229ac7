"""The default time limits."""

from whyso.jobs import timeouts


def test_the_default_timeout_follows_the_models_speed_and_the_texts_length():
    slow = timeouts.ModelSpeed.of(["a" * 10, "a" * 20], seconds=6, batch_size=64)
    assert slow.timeout(["a" * 50], explain=True) == 10 * 3 * 64 * 5
    assert timeouts.ModelSpeed.of(["a"], 1e-5, 64).timeout(["a" * 50], explain=True) == 60
