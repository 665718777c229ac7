"""Every way to show a result.

`kinds.py` has a table of views for each kind of result, and `formats.py` saves and prints by it.
A kind's own views are in the package of its name, or in a module that gives a `sheet` of blocks.
The other modules are what views are made of: `console`, `html`, `table` and `drawing` for one
medium each, and `text`, `passage`, `lines`, `chart` and `palette` for all.
"""
