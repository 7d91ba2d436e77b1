"""Reading result files, ours and other tools', and joining their records to a benchmark's rows."""
