"""VideoMemBench: conversations about one video, in which later turns depend on earlier ones.

The prompt strings are its authors'.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from multivideo_bench.script import (
    BY_DIALOGUE,
    CHAIN_METRICS,
    LETTERS,
    Benchmark,
    Dependency,
    EdgeType,
    Entry,
    Evidence,
    FrameProtocol,
    Licence,
    Prediction,
    Prompt,
    Question,
    Reading,
    Record,
    ResultFormat,
    Source,
    Thumbnail,
    VideoRef,
    as_id,
    fold,
    lettered,
    quoted,
    read_records,
)

SYSTEM = "You are an intelligent assistant.\nAnswer the question concisely based on the video.\n"
BOX = "The final answer MUST BE put in \\boxed{}."
LETTER_ONLY = "For this multiple-choice question, put ONLY the option letter (e.g. A) inside the box."

KINDS = {
    "multi_choice_question": "choice",
    "open_structured": "open",
    "true_or_false_question": "boolean",
}
GOLD_TRUTHS = dict.fromkeys(("true", "yes", "t", "y"), True) | dict.fromkeys(("false", "no", "f", "n"), False)
EDGE_TYPES: dict[str, EdgeType] = {"answer": "answer", "episodic": "episodic", "referent": "episodic"}


def read(path: Path) -> Iterator[Question]:
    first_places: dict[str, str] = {}
    for video in read_records(path):
        dialogue = video.id("video_id")
        if (first := first_places.setdefault(dialogue, video.place)) != video.place:
            raise video.error(f"video_id {quoted(dialogue)} appears again (first at {first}); keep one.")
        if not (turns := video.records("dialogue")):
            raise video.error('field "dialogue" holds no turn; fill it in or remove the line.')
        for turn in turns:
            yield _turn(dialogue, video.text("video_name"), turn)


def _turn(dialogue: str, video: str, turn: Record) -> Question:
    task = fold(turn.text("type"))
    if task not in KINDS:
        raise turn.error(f'field "type" holds {quoted(task)}; use one of: {", ".join(KINDS)}.')
    choices = () if KINDS[task] == "open" else _choices(turn)
    kind = "choice" if choices else KINDS[task]
    references = () if kind == "choice" else _references(turn)
    answer = (turn.optional_text("answer") or "").strip()
    return Question(
        id=f"{dialogue}/{turn.id('turn_id')}",
        task=task,
        kind=kind,
        question=turn.text("question"),
        choices=choices,
        answer=answer.upper() if kind == "choice" else answer or references[0],
        accepted_answers=references,
        videos=(VideoRef(video),),
        dialogue_id=dialogue,
        depends_on=_parents(dialogue, turn.child("dependency")),
        evidence=tuple(
            Evidence(at.seconds("t_start"), at.seconds("t_end")) for at in turn.records("evidence")
        ),
        place=turn.place,
    )


def _choices(turn: Record) -> tuple[str, ...]:
    if not turn.get("options"):
        return ()
    options = turn.child("options")
    letters = LETTERS[: len(options.fields)]
    if not all(letter in options for letter in letters):
        raise options.error(
            f"the letters {', '.join(options.fields)} have a gap; run them from A without one."
        )
    return tuple((options.optional_text(letter) or "").strip() for letter in letters)


def _references(turn: Record) -> tuple[str, ...]:
    texts = [
        *turn.texts("acceptable_answers"),
        turn.optional_text("reference_answer"),
        turn.optional_text("answer"),
    ]
    references = tuple(dict.fromkeys(text.strip() for text in texts if text and text.strip()))
    if not references:
        raise turn.error('has no reference; fill in "answer", "reference_answer" or "acceptable_answers".')
    return references


def _parents(dialogue: str, dependency: Record) -> tuple[Dependency, ...]:
    parents = list(map(as_id, dependency.texts("depends_on")))
    stated = dependency.child("dep_type")
    types = {as_id(parent): fold(stated.text(parent)) for parent in stated.fields}
    if set(parents) != set(types):
        raise dependency.error('"depends_on" and "dep_type" name different turns; make them agree.')
    for name in types.values():
        if name not in EDGE_TYPES:
            raise dependency.error(f'"dep_type" holds {quoted(name)}; use "answer" or "episodic".')
    return tuple(Dependency(f"{dialogue}/{parent}", EDGE_TYPES[types[parent]]) for parent in parents)


def ask(question: Question) -> list[str]:
    if question.kind != "choice":
        return [f"{question.question}\n\n{BOX}"]
    return ["\n\n".join([question.question, "\n".join(lettered(question.choices)), f"{BOX} {LETTER_ONLY}"])]


def is_boxed(response: str, question: Question) -> bool:
    return bool(re.search(r"\\boxed\{" + (r"\s*[A-H]\s*\}" if question.kind == "choice" else ""), response))


def frame_label(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    hours, minutes = divmod(minutes, 60)
    return f"<{hours:02}:{minutes:02}:{seconds:02}>" if hours else f"<{minutes:02}:{seconds:02}>"


def official(response: str, question: Question) -> Reading:
    if question.kind == "choice":
        letter = _letter(response)
        return Reading(letter, letter == question.answer)
    if question.kind == "boolean":
        said, gold = _truth(response), GOLD_TRUTHS.get(question.references[0].strip().lower())
        if said is not None and gold is not None:
            return Reading(str(said), said == gold)
    return Reading(None, None)


def _letter(response: str) -> str | None:
    for pattern, text in (
        (r"\\boxed\{\s*([A-H])\s*\}", response),
        (r"\A\s*([A-H])\s*\Z", _json_answer(response)),
        # This also covers a response that is one bare or quoted letter.
        (r"\b([A-H])\b", response),
    ):
        if found := re.search(pattern, text, re.IGNORECASE):
            return found[1].upper()
    return None


def _json_answer(response: str) -> str:
    with suppress(ValueError, RecursionError):
        value = json.loads(response)
        if isinstance(value, dict):
            value = next(filter(None, map(value.get, ("answer", "pred", "choice"))), None)
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        return value if isinstance(value, str) else ""
    return ""


def _truth(text: str) -> bool | None:
    """A box with braces inside it, such as `\\boxed{\\text{no}}`, is no box to the authors' code."""
    scope = [text[-200:], *re.findall(r"\\boxed\s*\{([^{}]*)\}", text)][-1]
    words = re.findall(r"\b(?:true|false|yes|no)\b", scope.lower())
    return words[-1] in ("true", "yes") if words else None


def read_results(records: Sequence[Record]) -> Iterator[Entry]:
    """The last attempt at each video counts. A failed one names the dialogue, and so fails all its turns."""
    run_ids: dict[str | None, str | None] = {}
    attempts = {}
    for record in records:
        model, run_id = record.optional_text("model"), record.optional_text("run_id")
        if (first := run_ids.setdefault(model, run_id)) != run_id:
            raise record.error(f"run_id {quoted(run_id)} follows {quoted(first)}; keep one run per file.")
        attempts[model, record.id("video_id")] = record
    for (model, dialogue), attempt in attempts.items():
        video = attempt.optional_text("video_name")
        for place, row_id, prediction in _attempt(dialogue, attempt):
            yield Entry(
                place=place,
                id=row_id,
                prediction=prediction,
                model=model,
                judge=attempt.optional_text("judge_model"),
                videos=(video,) if video else None,
            )


def _attempt(dialogue: str, attempt: Record) -> Iterator[tuple[str, str, Prediction]]:
    if attempt.truth("ok") is False:
        yield (
            attempt.place,
            dialogue,
            Prediction(None, error=attempt.optional_text("error") or "attempt failed"),
        )
        return
    for turn in attempt.records("per_turn"):
        prediction = Prediction(turn.optional_text("pred"), correct=turn.truth("correct"))
        yield turn.place, f"{dialogue}/{turn.id('turn_id')}", prediction


BENCHMARK = Benchmark(
    title="VideoMemBench",
    summary="Conversations about one long video, in which later turns build on earlier answers or scenes.",
    source=Source(
        repo_id="VideoMemBench/data", annotations=("annotations.jsonl",), video_folders=("videos",)
    ),
    read=read,
    frames=FrameProtocol(128, "round", Thumbnail(512), jpeg_quality=75),
    prompt=Prompt(
        ask=ask,
        instruction=f"{re.escape(BOX)}(?: {re.escape(LETTER_ONLY)})?",
        system=SYSTEM,
        label=None,
        frame_label=frame_label,
        generation={"temperature": 0, "max_tokens": 2048},
    ),
    rules={"official": official},
    results=ResultFormat(("video_id", "ok"), read_results),
    tasks=dict.fromkeys(KINDS),
    metrics=CHAIN_METRICS,
    unit=BY_DIALOGUE,
    answer_format=is_boxed,
    columns=("turn_acc", "epi_dep_acc", "ans_dep_acc", "overall"),
    licence=Licence(id="other", terms="Non-commercial use only; the authors forbid redistribution."),
    homepage="https://github.com/Oliiveralien/VideoMemBench",
    citation="""@misc{videomembench,
  title = {VideoMemBench},
  author = {{The VideoMemBench authors}},
  eprint = {2610.40131},
  archivePrefix = {arXiv},
  year = {2026}
}""",
)
