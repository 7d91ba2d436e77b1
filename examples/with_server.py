"""Run the model of an OpenAI-compatible server on a benchmark, and score it.

python examples/with_server.py demo predictions.jsonl MODEL http://localhost:8000/v1

The key, if the server needs one, is read from OPENAI_API_KEY. Run it again to retry failed rows.
"""

import sys

import multivideo_bench as mvb

benchmark, out, model, base_url = sys.argv[1:]

rows = mvb.load(benchmark)
done = mvb.run(rows, model, out, base_url=base_url, temperature=0, max_tokens=512, workers=16)
print(f"{done.answered} of {done.n} rows are answered")

report = mvb.score(out, rows)
print(report.metrics, report.signature, sep="\n")
