"""A sheet in a notebook, and as a page."""

from whyso.views import html
from whyso.views.sheet.blocks import Sheet


def card(sheet: Sheet) -> str:
    return html.render("sheet/sheet.html", view=sheet)


def page_file(sheet: Sheet, theme: str) -> str:
    return html.page(sheet.title, card(sheet), theme)
