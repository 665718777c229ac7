"""The report of an explanation, its notice and its table.

What depends on the kind of body is in `bodies/`, one class for each. `prose.py` tells an
explanation in everyday words.
"""
