"""The readings of attention, computed from captured layers with numpy alone."""
