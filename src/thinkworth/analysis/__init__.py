"""Statistics, summaries and curves. Nothing here reads or writes a file."""
