"""Explanations in words. No view shows one without its tests."""
