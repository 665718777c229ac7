"""Reports: one function says what a result shows, and every medium draws that.

To give a result a report, write a function from it to the blocks of `whyso.views.blocks`:

    def build_report(check):  # in whyso/checks/report/report.py
        rows = [[one_line(test.name), percent(test.failure_rate)] for test in check.tests]
        verdict = VerdictBox("All is well.", "passed") if check.passed else VerdictBox("No.")
        table = Table(["test", "failures"], rows)
        return Report("Does it behave?", [verdict, Heading("Tests"), table], footer="seed=0")

Pass each text of the user's through `whyso.formatting`, so that it holds no control character. The
media escape the rest. Then list the formats in `report/__init__.py`, which must be quick to import:

    CHECKS = Views("a check", ("txt", "html", "json"), "whyso.checks.report.report:build_report")

With `_VIEWS = "whyso.checks.report:CHECKS"`, a `Result` prints, saves and shows in a notebook.

A new kind of block needs a line in the table of each medium that draws it: `terminal/report.py`,
`html.py` (with a macro in `templates/blocks/`) and `picture/report.py`. `explanation/` is the
report of an explanation.
"""
