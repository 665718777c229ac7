"""A method and a kind of model for whyso, as a plug-in."""
