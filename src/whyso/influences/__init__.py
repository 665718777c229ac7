"""`influence`: the training rows that pushed a prediction, and those that pushed against it."""
