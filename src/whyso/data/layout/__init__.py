"""Inferring the layout of a grid of cells, from a delimited file or a sheet.

`grid_rows` turns a grid into rows. It asks `header` which line is the header, and `headerless` to
name the columns where there is none. Both judge by `cell_types`.
"""
