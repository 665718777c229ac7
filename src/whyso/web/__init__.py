"""Pages on a local server: the workbench, and a study's."""
