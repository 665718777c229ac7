"""The formats of an explanation, for each audience."""

from whyso.views.formats import Views

NOTICES = Views(
    "the notice for the audience 'subject'",
    ("html", "txt", "text"),
    report="whyso.views.explanation.notice:build_report",
    text_width=78,
)
EXPLANATIONS = Views(
    "an explanation",
    ("txt", "text", "html", "json", "csv", "png", "svg"),
    report="whyso.views.explanation.report:build_report",
    rows="whyso.views.explanation.report:feature_rows",
    csv_rows="whyso.views.explanation.report:csv_rows",
    writers={"text": "whyso.views.explanation.prose:text_file"},
    text_width=80,
    other_audiences={"subject": NOTICES},
)

AUDIENCES = ("analyst", *EXPLANATIONS.other_audiences)
