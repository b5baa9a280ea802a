"""Where a trace starts and ends, and how each model family is told to think or not."""
