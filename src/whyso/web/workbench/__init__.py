"""The workbench: JSON routes over the library, for the page in `static/`."""
