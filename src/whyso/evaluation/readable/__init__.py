"""Glass boxes on a user's data, beside the user's own model."""
