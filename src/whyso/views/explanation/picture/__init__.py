"""An explanation as a picture, for papers and slides."""
