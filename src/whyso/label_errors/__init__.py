"""`find_label_errors` and `correct_labels`: the rows whose label is likely wrong, and their repair.

`scoring.score_labels` is the analysis: `terms` and `features` make vectors of the inputs,
`classifiers` predicts each row from the others, and `noise` turns that into probabilities.
"""
