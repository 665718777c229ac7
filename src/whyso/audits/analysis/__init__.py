"""From explanations and experiments to findings."""
