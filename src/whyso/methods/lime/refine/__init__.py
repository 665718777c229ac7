"""What `Lime(refine=True)` adds to one weight per word: pairs, groups, and more calls."""
