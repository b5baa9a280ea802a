"""Predict from a problem's text whether thinking about it will pay."""
