"""Benchmarks whose questions span several videos, moments or turns."""
