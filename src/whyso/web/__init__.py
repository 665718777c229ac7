"""The web servers of the workbench and of a study."""
