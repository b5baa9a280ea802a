"""The built-in strategies. A new file here is found by the registry, and needs nothing else."""
