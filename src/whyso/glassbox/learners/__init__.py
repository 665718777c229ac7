"""Learning and running whole classifiers of text."""
