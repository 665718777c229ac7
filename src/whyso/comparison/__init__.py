"""`compare`: several explanations of one input, and how far they agree."""
