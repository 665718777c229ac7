"""The shared vocabulary: Segments, Model, Runner, Game, Explanation and errors."""
