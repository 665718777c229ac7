"""A new proximity: an edit is as close as the share of word pairs that it leaves whole."""

import whyso


def whole_pairs(original, edits):
    kept = edits.masks  # A row per edit, True where a word is kept.
    return (kept[:, :-1] & kept[:, 1:]).mean(axis=1)


model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
why = whyso.explain(model, "not a bad film at all", method=whyso.Lime(proximity=whole_pairs))
print(why)
