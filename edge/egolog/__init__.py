"""A diary of handled objects and activities from a body-worn camera."""
