"""A report as a list of blocks, which a page, a terminal and a picture each lay out."""
