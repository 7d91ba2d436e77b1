"""Quality control. Each stage takes rows of any benchmark, and returns its survivors and its reasons."""
