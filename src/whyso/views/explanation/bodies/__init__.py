"""How each kind of body is shown: a subclass of `BodyView` for each."""
