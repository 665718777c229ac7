"""A report for a terminal, a pipe or a text file. Nothing in it depends on colour."""
