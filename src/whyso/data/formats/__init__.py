"""The formats of a data file. `detection` chooses among them.

Throughout, `name` is a file's name as messages quote it, and `text_columns` holds the columns of
texts that the user named, if any.
"""
