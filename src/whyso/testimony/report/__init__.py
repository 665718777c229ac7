"""Explanations in words. No view shows one without its tests."""

from whyso.views.formats import Views, view

TESTIMONIES = Views(
    "a test of explanations in words",
    {
        "txt": view("testimony.report.terminal:text_file"),
        "html": view("testimony.report.page:page_file"),
        "json": view("views.stored:json_file"),
    },
    terminal=view("testimony.report.terminal:draw"),
    notebook=view("testimony.report.page:card"),
)
