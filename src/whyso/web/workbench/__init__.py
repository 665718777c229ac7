"""The workbench: JSON routes over the library, for the page whose scripts are in `static/`."""
