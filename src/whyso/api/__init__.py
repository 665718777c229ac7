"""The entry points of explanation, which turn arguments into a model, segments and a run."""
