"""The seam that everything else is built on.

`Segments` turns masks into edited inputs, a `Runner` scores them with a `Model`, and a `Game` is
the two together. A `RunContext` holds the state of one run, and an `Explanation` is its result.
"""
