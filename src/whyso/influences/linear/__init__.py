"""Leaving out each row of a linear model, by one Newton step."""
