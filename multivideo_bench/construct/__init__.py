"""Building new question sets and checking existing ones."""
