"""The benchmarks, the spec strings that name them, and their loading."""
