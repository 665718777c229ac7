"""Cutting an input into features that a person can read, and finding words in it.

- `choices`: the names of the units and of the removals, and the user's own spans.
- `segment` cuts a text, at those spans or at the boundaries from `breaks`.
- `images` loads an image, and `superpixels` cuts it.
- `project` moves weights from one unit to another.
- `reasons`: poor reasons, which `matching` finds as words and `structure` as headers and links.
"""
