"""A model that does not read its frames, known by the prompt tokens that its server reports."""

import pytest

import multivideo_bench as mvb
from tests.support.asking import lines, parts, question, question_set
from tests.support.cli import cli
from tests.support.openai_server import completion, openai_server

ROWS = [question(number) for number in range(30)]


def counting(per_frame, context=10**9, overhead=40):
    """Like Ollama, it drops the oldest parts that do not fit."""

    def answer(request):
        costs = [
            len(part["text"]) // 3 if part["type"] == "text" else per_frame
            for message in request["messages"]
            for part in parts(message)
        ]
        while sum(costs) > context:
            costs.pop(0)
        reply = completion("A")
        reply.body["usage"] = None if per_frame is None else {"prompt_tokens": overhead + sum(costs)}
        return reply

    return answer


def silent(request):
    reply = completion("A")
    del reply.body["usage"]
    return reply


@pytest.fixture
def run(tmp_path):
    def on(answer, *flags, rows=ROWS):
        question_set(tmp_path, rows)
        with openai_server(answer) as served:
            where = ("--data-dir", tmp_path, "--out", tmp_path / "run.jsonl")
            return cli(
                "run", "custom", *where, "--model", "m", "--base-url", served.url, *flags
            ), served.requests

    return on


@pytest.mark.parametrize(
    ("server", "flags", "cause"),
    [
        (counting(0), ("--num-frames", 4), "get no frames"),
        (counting(1, overhead=900), ("--num-frames", 4), "get no frames"),
        (counting(0), ("--show", "one-video", "--num-frames", 1), "get no frames"),
        (counting(0), ("--layout", "video", "--num-frames", 4), "get no frames"),
        (counting(0), ("--layout", "file"), "get no frames"),
        (counting(256, context=1000), ("--num-frames", 4), "OLLAMA_CONTEXT_LENGTH"),
        (counting(256, context=2000), ("--num-frames", 4), "OLLAMA_CONTEXT_LENGTH"),
    ],
)
def test_a_model_that_misses_frames_stops_the_run_before_a_response_is_kept(
    run, tmp_path, server, flags, cause
):
    outcome, requests = run(server, *flags)
    assert (outcome.code, cause in outcome.err, "--allow-blind" in outcome.err) == (2, True, True)
    assert len(requests) <= 10
    assert not (tmp_path / "run.jsonl").exists() or lines(tmp_path / "run.jsonl") == []


@pytest.mark.parametrize(
    ("server", "flags", "further"),
    [
        (counting(6), (), 1),
        (counting(256, context=2100), (), 1),
        (silent, (), 0),
        (lambda request: "A", (), 0),  # it reports 11 tokens for any prompt
        (counting(0), ("--show", "no-video"), 0),
    ],
)
def test_any_other_server_is_asked_at_most_once_more(run, tmp_path, server, flags, further):
    outcome, requests = run(server, "--num-frames", 4, *flags)
    assert (outcome.code, len(requests)) == (0, 30 + further)
    assert mvb.score(tmp_path / "run.jsonl", ROWS).notes == []


def test_a_later_row_that_overflows_is_noticed_and_only_it_is_marked(run, tmp_path):
    rows = [question(number, ["secret_first.mp4"] * (5 if number == 3 else 1)) for number in range(6)]
    flags = ("--num-frames", 2, "--workers", 1)
    assert run(counting(256, context=1000), *flags, rows=rows)[0].code == 2
    assert run(counting(256, context=1000), *flags, "--allow-blind", rows=rows)[0].code == 0
    assert [line["id"] for line in lines(tmp_path / "run.jsonl") if line.get("unseen")] == ["q3"]
    report = mvb.score(tmp_path / "run.jsonl", rows)
    assert ("|blind:yes|" in report.signature, "Blind run" in report.notes[0]) == (True, True)


def test_a_function_that_reports_its_tokens_is_checked_too(tmp_path):
    def model(messages):
        return {"response": "A", "usage": {"input_tokens": 60}}

    with pytest.raises(mvb.InputError, match="no frames"):
        mvb.run(ROWS, model, tmp_path / "run.jsonl", data_dir=question_set(tmp_path, ROWS), num_frames=1)
