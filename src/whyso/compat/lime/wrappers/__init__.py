"""The replacement for `lime.wrappers`."""
