"""The replacement for `lime.utils`."""
