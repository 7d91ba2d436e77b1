"""Predictions: making them, reading them from files, and judging them."""
