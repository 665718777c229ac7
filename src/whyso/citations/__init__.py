"""`cite`: the sentences of its sources that each claim of an answer rests on."""
