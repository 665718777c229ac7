"""The formats of a search for wrong labels."""

from whyso.views.formats import Views

LABEL_ERRORS = Views(
    "a search for wrong labels",
    ("txt", "html", "json", "csv", "xlsx"),
    report="whyso.label_errors.report.report:build_report",
    rows="whyso.label_errors.report.sheet:sheet_columns",
    writers={
        "csv": "whyso.label_errors.report.sheet:csv_sheet",
        "xlsx": "whyso.label_errors.report.sheet:xlsx_sheet",
    },
)
