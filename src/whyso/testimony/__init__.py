"""Tests of explanations that are given in words, by a language model or in a data set."""
