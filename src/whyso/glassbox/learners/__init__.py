"""Learning each kind of glass box from texts and labels."""
