"""Scorers, which read the answer in a reply and say what it is worth."""
