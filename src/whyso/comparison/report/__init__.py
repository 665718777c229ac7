"""Explanations side by side. `sides.py` decides what is said, and the others lay it out."""

from whyso.views.formats import Views, view

COMPARISONS = Views(
    "a comparison",
    {
        "txt": view("comparison.report.terminal:text_file"),
        "html": view("comparison.report.page:page_file"),
        "json": view("views.stored:json_file"),
        "csv": view("comparison.report.table:csv_file"),
        "png": view("comparison.report.picture:picture", format="png"),
        "svg": view("comparison.report.picture:picture", format="svg"),
    },
    terminal=view("comparison.report.terminal:draw"),
    notebook=view("comparison.report.page:card"),
    rows=view("comparison.report.table:rows"),
)
