"""What studies/ still uses of the former blocks. Nothing else may import it."""
