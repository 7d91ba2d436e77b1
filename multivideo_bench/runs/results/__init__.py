"""Other tools' result files, and how the records of any file are joined to a benchmark's rows."""
