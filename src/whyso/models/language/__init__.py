"""Language models, local or hosted: as writers of a text, and as prompted classifiers."""
