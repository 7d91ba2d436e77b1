"""Run a video model from transformers on a benchmark, and score it.

python -m pip install torch torchvision transformers num2words
python examples/with_transformers.py demo predictions.jsonl --num-frames 4

Chat templates differ in what they do with a video, and none of them says so. This script looks first.
"""

import argparse
from functools import cache

from jinja2 import TemplateError
from transformers import AutoModelForImageTextToText, AutoProcessor

import multivideo_bench as mvb


@cache
def load(checkpoint):
    model = AutoModelForImageTextToText.from_pretrained(checkpoint, dtype="float32")
    return AutoProcessor.from_pretrained(checkpoint), model


def placement(processor, kind):
    """What the chat template does with an "image" or "video" between two texts: kept, moved or dropped."""

    def rendered(*content):
        return processor.apply_chat_template([{"role": "user", "content": list(content)}], tokenize=False)

    label, media, question = {"type": "text", "text": "L"}, {"type": kind}, {"type": "text", "text": "Q"}
    try:
        between = rendered(label, media, question)
    except TemplateError:
        return "dropped"
    if between == rendered(label, question) or not hasattr(processor, f"{kind}_processor"):
        return "dropped"
    ends = (rendered(media, label, question), rendered(label, question, media))
    return "moved" if between in ends else "kept"


def encode(processor, messages):
    """The model's inputs, with each frame in its place. Where that cannot be had, the script stops."""
    places = {kind: placement(processor, kind) for kind in ("image", "video") if parts(messages, kind)}
    if places.get("image") == "dropped":
        raise SystemExit("This chat template drops images, so the model would answer blind.")
    if places.get("video") == "dropped":  # Gemma 3
        raise SystemExit("This model takes no video, and would answer blind; pass --layout images.")

    # A video that is a path, under `--layout file`, is left to the processor.
    clips = [part for part in parts(messages, "video") if "video_metadata" in part]
    timing = [part["video_metadata"] for part in clips]
    # Without these, the processor samples the frames again and guesses their times.
    options = {"do_sample_frames": False, "video_metadata": timing} if clips else {}
    try:
        if "moved" in places.values():  # LLaVA-OneVision
            return encode_in_order(processor, messages, options)
        return processor.apply_chat_template(
            messages,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=options,
        )
    except ValueError as error:
        counts = sorted({len(part["video"]) for part in clips})
        if len(counts) > 1:  # LLaVA-OneVision and InternVL stack a chat's videos in one tensor
            raise SystemExit(
                f"This model seems to need equal frame counts, and a question's videos have {counts}; "
                f"pass --layout images, or --num-frames {counts[0]}. The processor said: {error}"
            ) from error
        raise


def encode_in_order(processor, messages, options):
    """A template that moves the media leaves text in order, so their placeholders go in as text."""

    def as_text(part):
        kind = part["type"]
        return (
            part if kind == "text" else {"type": "text", "text": getattr(processor, f"{kind}_token") + "\n"}
        )

    written = [{**turn, "content": list(map(as_text, turn["content"]))} for turn in messages]
    prompt = processor.apply_chat_template(written, add_generation_prompt=True, tokenize=False)
    images, videos = ([part[kind] for part in parts(messages, kind)] for kind in ("image", "video"))
    start = processor.tokenizer.bos_token
    return processor(
        text=[prompt],
        images=[images] if images else None,
        videos=[videos] if videos else None,
        add_special_tokens=not (start and prompt.startswith(start)),
        return_tensors="pt",
        **options,
    )


def parts(messages, kind):
    return [part for turn in messages for part in turn["content"] if part["type"] == kind]


def answer(messages, checkpoint, max_tokens):
    processor, model = load(checkpoint)
    inputs = encode(processor, messages).to(model.device)
    length = inputs["input_ids"].shape[1]
    tokens = model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)[0, length:]
    return {
        "response": processor.decode(tokens, skip_special_tokens=True).strip(),
        "usage": {"prompt_tokens": length, "completion_tokens": len(tokens)},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark")
    parser.add_argument("out")
    parser.add_argument("--checkpoint", default="HuggingFaceTB/SmolVLM2-256M-Video-Instruct")
    parser.add_argument("--data-dir")
    parser.add_argument("--num-frames", type=int)
    parser.add_argument("--layout", choices=["images", "video"], help="default: video, if the model takes it")
    parser.add_argument("--ids", nargs="+", help="only these questions and dialogues")
    args = parser.parse_args()

    rows = mvb.load(args.benchmark, args.data_dir, num_frames=args.num_frames)
    if args.ids:
        rows = [row for row in rows if (row["dialogue_id"] or row["id"]) in args.ids]
    takes_video = placement(load(args.checkpoint)[0], "video") != "dropped"
    mvb.run(
        rows,
        answer,
        args.out,
        data_dir=args.data_dir,
        format="transformers",
        layout=args.layout or ("video" if takes_video else "images"),
        max_tokens=32,
        # The file records `extra`, so that a second checkpoint cannot go on with the first one's responses.
        extra={"checkpoint": args.checkpoint},
    )
    report = mvb.score(args.out, rows)
    print(report.metrics, report.counts, report.signature, sep="\n")
