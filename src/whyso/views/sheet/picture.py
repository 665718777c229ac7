"""A sheet's verdicts and plots as a picture."""

from whyso.views import palette
from whyso.views.drawing.canvas import INNER, MARGIN, Canvas
from whyso.views.drawing.export import exported
from whyso.views.palette import Theme
from whyso.views.sheet.blocks import Plot, Plots, Prose, Sheet

_AXIS = 34


def picture(sheet: Sheet, theme: str, format: str) -> bytes:
    def draw(canvas: Canvas, colours: Theme) -> float:
        top = canvas.paragraph(MARGIN, MARGIN, sheet.title, INNER, 16, colours.ink, bold=True)
        for block in sheet.blocks:
            if isinstance(block, Prose) and block.tone != "muted":
                bold = block.tone == "heading"
                top = canvas.paragraph(
                    MARGIN, top + 4 + 8 * bold, block.text, INNER, 9.5, colours.ink, bold=bold
                )
            elif isinstance(block, Plots):
                width = INNER / len(block.plots)
                places = ((MARGIN + at * width, plot) for at, plot in enumerate(block.plots))
                top = max(
                    [_plot(canvas, plot, x, top + 10, width - 16, colours) for x, plot in places]
                )
        return canvas.paragraph(MARGIN, top + 10, sheet.footer, INNER, 8, colours.muted) + 16

    verdicts = " ".join(
        b.text for b in sheet.blocks if isinstance(b, Prose) and b.tone == "verdict"
    )
    return exported(draw, repr(sheet), format, theme, sheet.title, verdicts)


def _plot(
    canvas: Canvas, plot: Plot, left: float, top: float, width: float, colours: Theme
) -> float:
    top = canvas.paragraph(left, top, plot.title, width, 9, colours.ink) + 8
    height = 90 + width / 4

    def at(x: float, y: float) -> tuple[float, float]:
        return left + _AXIS + x * (width - _AXIS), top + (1 - y) * height

    def line(points: list[tuple[float, float]], *pen: object) -> None:
        canvas.line(*zip(*(at(*point) for point in points), strict=True), *pen)  # type: ignore[arg-type]

    across, up = plot.ticks
    for value, text in up:
        y = plot.placed(None, value)[1]
        line([(0, y), (1, y)], (palette.GREY, 0.3), 0.6)
        canvas.text(left + _AXIS - 5, at(0, y)[1] + 3, text, 8, colours.muted, align="right")
    for value, text in across:
        canvas.text(
            at(*plot.placed(value, None))[0],
            top + height + 12,
            text,
            8,
            colours.muted,
            align="center",
        )
    canvas.text(at(0.5, 0)[0], top + height + 24, plot.across, 8, colours.muted, align="center")
    x, y = left, top + height + 40
    for series in plot.series:
        pen = series.colour, 1.5, (0, series.dashes) if series.dashes else "-"
        line(plot.points(series), *pen)
        for place, low, high in plot.whiskers(series):
            line([(place, low), (place, high)], (series.colour, 0.5), 1)
        for point in plot.points(series) if series.xs else ():
            canvas.box(at(*point)[0] - 2, at(*point)[1] - 2, 4, 4, series.colour, 1, 2)
        if x + (needed := canvas.measure(series.name, 8) + 32) > left + width:
            x, y = left, y + 13
        canvas.line([x, x + 18], [y - 3, y - 3], *pen)
        canvas.text(x + 22, y, series.name, 8, colours.ink)
        x += needed
    return y + 4
