"""Parse an answer or a gold into a typed value."""
