"""The methods of explanation, and the checks on what they find."""
