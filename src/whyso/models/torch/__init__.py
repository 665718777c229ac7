"""Code that needs torch but not transformers: plain modules, and replacing attention weights."""
