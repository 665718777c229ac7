"""The formats of attention: a report of one row, and a viewer of every head."""

from whyso.views.formats import Views

ATTENTION = Views(
    "attention",
    ("txt", "html", "json", "npz"),
    report="whyso.attention.report.report:build_report",
    writers={
        "html": "whyso.attention.report.viewer:page_file",
        "json": "whyso.attention.storage:json_file",
        "npz": "whyso.attention.storage:npz_file",
    },
    notebook="whyso.attention.report.viewer:notebook_frame",
    text_width=80,
)
