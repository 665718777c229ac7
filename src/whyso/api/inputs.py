"""Turning the user's input into a `Document`, and that into `Segments`."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from whyso.api.stand_ins import with_stand_ins
from whyso.core.columns import Columns
from whyso.core.document import Document
from whyso.core.errors import InputError, require
from whyso.core.model import Coverage, Model, SupportsCoverage, SupportsTokenSpans
from whyso.core.records import Feature
from whyso.core.segments import Removal, Segments
from whyso.core.settings import split_name
from whyso.data.frames import is_table, table_rows
from whyso.models.objects import made_by
from whyso.units.choices import Unit
from whyso.units.segment import Segmenter

FILL_MODEL = "distilbert/distilbert-base-uncased"


def document_of(given: object) -> Document:
    """Make a document of an input. A path, a Pillow image or an array is an image.

    A row of a data frame is a mapping.
    """
    if isinstance(given, Document):
        return given
    is_image = isinstance(given, os.PathLike | np.ndarray) or made_by("PIL", given)
    return _image(given) if is_image else Document.of(_row_of(given))


def document_for(model: Model, document: Document) -> Document:
    """Adapt a document to a model. For a model of images, a text is the name of a file."""
    takes = model.info.takes
    if takes == "image" and document.form in ("text", "image"):
        image: Any = _image(document.input) if document.form == "text" else document
        document = image if image.converted is None else replace(image, pixels=image.converted)
    if takes and (takes == "image") != (document.form == "image"):
        wanted, other = ("an image", "text") if takes == "image" else ("text", "images")
        raise InputError(f"This model reads {wanted}. Give it that, or use a model of {other}.")
    if takes and document.form == "tokens":
        raise InputError(
            "This model reads a text, not a list of tokens. Give one text, a tuple for a pair, or "
            "for several inputs use explain_many."
        )
    return document


def coverage_of(model: Model, document: Document) -> Coverage:
    """Return which parts of a document the model reads. Call it under the model's lock."""
    return model.coverage(document) if isinstance(model, SupportsCoverage) else Coverage({})


def segments_of(
    model: Model,
    document: Document,
    coverage: Coverage,
    unit: Unit,
    removal: str,
    fixed: object,
    tracked: Feature | None = None,
    *,
    may_group: bool = False,
    background: Columns | None = None,
) -> Segments:
    """Cut a document into features of a unit, which are left out in the given way."""
    if document.form == "image":
        from whyso.units.images import ImageDocument
        from whyso.units.superpixels import segment_image

        assert isinstance(document, ImageDocument)
        return segment_image(document, unit, removal, fixed)
    if split_name(unit)[0] == "superpixel" or removal == "mean":
        raise InputError(
            'Superpixels and the removal "mean" are for images. For a text, use "word" and '
            '"delete". Give an image file as a pathlib.Path, or with --image.'
        )
    tokens = model.token_spans if isinstance(model, SupportsTokenSpans) else None
    way = with_stand_ins(_removal(model, removal), document, model.info, background or {})
    is_costly = model.info.task == "generation"
    return Segmenter(document, fixed, coverage, way, tokens, tracked, is_costly, may_group).cut(
        unit
    )


def _row_of(given: Any) -> Any:
    """Return the mapping of a pandas series or of a table with one row, and anything else as is."""
    if hasattr(given, "iloc") and not hasattr(given, "columns"):
        given = given.to_frame().T
    if not is_table(given):
        return given
    if len(given) != 1:
        raise InputError(
            f"The input is a table of {len(given):,} rows. Give one row, as in frame.iloc[0], with "
            "the table as `background`; or use explain_many or audit."
        )
    return table_rows(given)[0]


def _image(given: Any) -> Document:
    require("image", "Explaining an image", "PIL", "skimage")
    from whyso.units.images import image_document

    return image_document(given)


def _removal(model: Model, removal: str) -> Removal:
    way, filler = split_name(removal)
    if way == "fill":
        require("hf", 'The removal "fill"', "torch", "transformers")
        from whyso.models.hf.filler import MaskFiller

        name = filler or FILL_MODEL
        return Removal(f"fill:{name}", filler=MaskFiller(name))
    token = {"mask": model.info.mask_token, "erase": ""}.get(removal)
    return Removal("delete" if token is None else removal, token)
