"""Linear and structural probes of the hidden states of a transformer."""
