"""The table of outcomes, and its views: ``replay``, ``tune``, ``train`` and ``curve``."""
