"""What a model's layers hold."""
