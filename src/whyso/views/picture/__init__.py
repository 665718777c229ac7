"""A report as PNG or SVG, for papers and slides. It needs matplotlib.

Each block is drawn into an `Area`, and returns how far down it went.
"""
