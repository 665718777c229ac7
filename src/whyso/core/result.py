"""The base classes of results, which print, show in a notebook and save."""

import os
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal

if TYPE_CHECKING:
    from pandas import DataFrame


class Result:
    """A result that can be printed, shown in a notebook and saved.

    A subclass names its views in `_VIEWS`. They are imported only when it is shown, so that
    analysis never depends on them.
    """

    __slots__ = ()
    _VIEWS: ClassVar[str]

    def save(
        self, path: str | os.PathLike[str], *, theme: Literal["auto", "light", "dark"] = "auto"
    ) -> None:
        """Write the result to a file, in the format that the name ends in.

        Args:
            path: A name that ends in .html, .txt, .json, or another format that this kind of
                result has. `whyso.load` opens the .json.
            theme: "light", "dark", or "auto" to follow the reader's system.

        Raises:
            SettingError: For an unknown ending or theme. The message lists the endings.
            FileError: If the file cannot be written.

        Examples:
            >>> def model(texts):
            ...     return [text.count("great") for text in texts]
            >>> whyso.compare(model, "a great film", methods=["lime", "shapley"]).save("both.html")
        """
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
        """Return the result as a table.

        Returns:
            A pandas data frame, with the rows and columns of the .csv file.

        Raises:
            Error: If pandas is not installed.

        Examples:
            >>> why = whyso.explain(lambda texts: [t.count("great") for t in texts], "a great film")
            >>> len(why.to_frame())
            3
        """
        frame: DataFrame = self._views().to_frame(self)
        return frame
