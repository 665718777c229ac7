"""The published tests of whether a classifier's attention explains its decisions."""
