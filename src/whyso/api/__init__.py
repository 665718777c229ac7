"""The entry points, which turn what a user passed into a model, segments and a method."""
