"""Run a video model from transformers on a benchmark, and score it.

python -m pip install torch torchvision transformers num2words
python examples/with_transformers.py demo predictions.jsonl --num-frames 4
"""

import argparse
from functools import cache

from transformers import AutoModelForImageTextToText, AutoProcessor

import multivideo_bench as mvb


@cache
def load(checkpoint):
    model = AutoModelForImageTextToText.from_pretrained(checkpoint, dtype="float32")
    return AutoProcessor.from_pretrained(checkpoint), model


def answer(messages, checkpoint, max_tokens):
    processor, model = load(checkpoint)
    timing = [part["video_metadata"] for turn in messages for part in turn["content"] if "video" in part]
    inputs = processor.apply_chat_template(
        messages,
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        # Without these, the processor samples the frames again and guesses their times.
        processor_kwargs={"do_sample_frames": False, "video_metadata": timing} if timing else {},
    )
    tokens = model.generate(**inputs.to(model.device), max_new_tokens=max_tokens, do_sample=False)
    return processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark")
    parser.add_argument("out")
    parser.add_argument("--checkpoint", default="HuggingFaceTB/SmolVLM2-256M-Video-Instruct")
    parser.add_argument("--data-dir")
    parser.add_argument("--num-frames", type=int)
    parser.add_argument("--ids", nargs="+", help="only these questions and dialogues")
    args = parser.parse_args()

    rows = mvb.load(args.benchmark, args.data_dir, num_frames=args.num_frames)
    if args.ids:
        rows = [row for row in rows if (row["dialogue_id"] or row["id"]) in args.ids]
    # The file records `extra`, so that a second checkpoint cannot go on with the first one's responses.
    extra = {"checkpoint": args.checkpoint}
    mvb.run(rows, answer, args.out, data_dir=args.data_dir, format="transformers", max_tokens=32, extra=extra)
    report = mvb.score(args.out, rows)
    print(report.metrics, report.counts, report.signature, sep="\n")
