"""Looking inside a network by hooks, which are gone again when a call returns."""
