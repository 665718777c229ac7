"""An evaluation. `report.py` decides what is said, and the others lay it out."""

from whyso.views.formats import Views, view

EVALUATIONS = Views(
    "an evaluation",
    {
        "txt": view("evaluation.report.terminal:text_file"),
        "html": view("evaluation.report.page:page_file"),
        "json": view("views.stored:json_file"),
        "csv": view("evaluation.report.table:csv_file"),
    },
    terminal=view("evaluation.report.terminal:draw"),
    notebook=view("evaluation.report.page:card"),
    rows=view("evaluation.report.table:rows"),
)
