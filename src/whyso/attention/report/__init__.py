"""Attention: one row over the text, and a viewer of every head."""

from whyso.views.formats import Views, view

ATTENTION = Views(
    "attention",
    {
        "txt": view("attention.report.terminal:text_file"),
        "html": view("attention.report.viewer:page_file"),
        "json": view("attention.storage:json_file"),
        "npz": view("attention.storage:npz_file"),
    },
    terminal=view("attention.report.terminal:draw"),
    notebook=view("attention.report.viewer:framed"),
)
