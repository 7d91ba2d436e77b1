"""Extraction, grading, chain credit, chance and statistics. Pure: no files and no network."""
