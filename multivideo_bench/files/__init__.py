"""Reading and writing users' files: JSON, tables, atomic writes and confined paths."""
