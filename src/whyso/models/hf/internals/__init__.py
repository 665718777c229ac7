"""Reading a network's attention and gradients, by hooks that are gone when a call returns."""
