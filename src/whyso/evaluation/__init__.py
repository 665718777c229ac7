"""Which explanations to believe: measures, known ground truth, and the tests of attention."""
