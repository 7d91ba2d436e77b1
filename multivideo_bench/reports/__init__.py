"""Scores, comparisons and audits, as data, tables and a page."""
