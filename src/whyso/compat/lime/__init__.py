"""The text interface of lime 0.2.0.1. Change `lime.` to `whyso.compat.lime.` in an import."""
