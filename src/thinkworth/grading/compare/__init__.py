"""Decide whether two parsed values are the same."""
