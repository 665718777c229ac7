"""An audit. `report.py` decides what is said, and the others lay it out."""

from whyso.views.formats import Views, view

AUDITS = Views(
    "an audit",
    {
        "txt": view("audits.report.terminal:text_file"),
        "html": view("audits.report.page:page_file"),
        "json": view("views.stored:json_file"),
    },
    terminal=view("audits.report.terminal:draw"),
    notebook=view("audits.report.page:card"),
)
