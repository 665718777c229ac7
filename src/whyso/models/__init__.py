"""Each kind of model, behind the protocols of `whyso.core.model`."""
