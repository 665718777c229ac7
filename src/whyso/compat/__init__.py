"""Other packages' interfaces, on whyso's own machinery."""
