"""An explanation.

`summary.py` decides what is said, with a module for each part of it. `terminal.py`, `page.py`,
`table.py` and `picture/` lay that out. `prose/` and `notice.py` tell it in everyday words.
"""
