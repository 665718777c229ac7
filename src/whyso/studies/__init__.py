"""Studies that ask people whether explanations help them."""
