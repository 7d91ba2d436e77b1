"""Grading, metrics, chain credit, chance and statistics. Pure: no files and no network."""
