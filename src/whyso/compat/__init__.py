"""Drop-in replacements for other packages, built on whyso."""
