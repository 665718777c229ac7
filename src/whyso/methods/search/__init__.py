"""Methods that pick a set of features: anchors, counterfactuals and sufficient sets."""
