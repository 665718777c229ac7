"""A result that draws itself."""

import os
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal

if TYPE_CHECKING:
    from pandas import DataFrame


class Result:
    """The one import that points upward: to the views that a subclass names."""

    __slots__ = ()
    _VIEWS: ClassVar[str]

    def save(
        self, path: str | os.PathLike[str], *, theme: Literal["auto", "light", "dark"] = "auto"
    ) -> None:
        """Write the format that the name ends in, such as .html. `whyso.load` opens a .json."""
        self._views().save(self, path, theme=theme)

    def __str__(self) -> str:
        return str(self._views().for_stdout(self))

    def _repr_html_(self) -> str:
        return str(self._views().for_notebook(self))

    def _views(self) -> Any:
        return resolve_name(self._VIEWS)


class TabularResult(Result):
    """A result that is also one table."""

    __slots__ = ()

    def to_frame(self) -> "DataFrame":
        """A pandas data frame, with a row for each row of the .csv file."""
        frame: DataFrame = self._views().to_frame(self)
        return frame
