"""The run folder, and the two ways to fill one: generating and importing."""
