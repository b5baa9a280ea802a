"""An OpenAI-compatible proxy that picks the mode for each request."""
