"""From a benchmark's upstream files to checked rows and a `datasets` split."""
