"""Measures of explanation methods on a data set, and tests of attention as explanation."""
