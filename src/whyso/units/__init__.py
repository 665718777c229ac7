"""Cutting an input into features that a person can read, and finding words in it.

- `choices`: the names of the units and of the removals.
- `segment` cuts a text, at the boundaries from `breaks` or at the user's own `spans`.
- `images` loads an image, and `superpixels` cuts it.
- `project` moves weights from one unit to another.
- `reasons`: poor reasons, which `matching` finds as words and `structure` as headers and links.
- `folding`: one spelling for a word, for counting.
"""
