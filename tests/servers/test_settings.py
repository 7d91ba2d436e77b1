"""Every setting, on each real server. Each run with frames also passes the check for a blind model."""

import pytest

import multivideo_bench as mvb
from multivideo_bench.prompts.prompter import DESCRIBE
from tests.support.asking import lines, parts
from tests.support.colours import QUESTION, ROWS, named
from tests.support.real_servers import llama_server, transformers_serve

PATCHES_PER_TILE = 16  # see tests/support/shrink_smolvlm.py


@pytest.fixture(scope="module", params=[llama_server, transformers_serve])
def server(request):
    with request.param() as running:
        yield running


@pytest.fixture(scope="module")
def chat(folder):
    rows = {row["id"]: row for row in mvb.load("custom", folder)}
    return lambda id, *history, **settings: mvb.messages(rows[id], history, data_dir=folder, **settings)


def words_only(messages):
    return [
        {**message, "content": [part for part in parts(message) if part["type"] == "text"]}
        for message in messages
    ]


@pytest.fixture(scope="module")
def frames_read(server, chat):
    """How many frames a count of tokens stands for, once the words of its messages are taken off."""
    one = chat("green", num_frames=1)
    frame = server.prompt_tokens(one) - server.prompt_tokens(words_only(one))
    assert frame >= PATCHES_PER_TILE
    # A server may put a line break around a part, so the quotient is not quite whole.
    return lambda tokens, messages: round((tokens - server.prompt_tokens(words_only(messages))) / frame)


def test_the_model_names_each_colour_only_when_it_is_shown(server, run):
    seen, blind = run(server, "red,green", num_frames=1), run(server, "red,green", show="no-video")
    assert [named(seen.rows[id]["response"]) for id in ("red", "green")] == [["red"], ["green"]]
    assert "green" not in named(blind.rows["green"]["response"])
    assert seen.tokens("green") >= blind.tokens("green") + PATCHES_PER_TILE


@pytest.mark.parametrize(
    ("id", "settings", "frames"),
    [
        ("green", {"num_frames": 2, "long_side": 32}, 2),
        ("green", {"fps": 0.5, "size": "48x32"}, 2),  # of four seconds
        ("pair", {"max_frames": 2}, 2),
        ("pair", {"show": "one-frame"}, 2),
        ("pair", {"show": "one-video", "num_frames": 1}, 1),
        ("pair", {"show": "merged", "num_frames": 1}, 4),  # two of them black
    ],
    ids=str,
)
def test_the_server_reads_as_many_frames_as_a_setting_promises(
    server, run, chat, frames_read, id, settings, frames
):
    done = run(server, id, **settings)
    messages = chat(id, **settings | {"size": None})
    assert frames_read(done.tokens(id), messages) == frames
    shown = ["green"] if id == "green" else ["red", "blue"]
    assert set(named(done.rows[id]["response"])) & set(shown) or settings.get("show") == "merged"


def test_descriptions_are_written_from_frames_and_stand_in_for_them(server, run, chat, frames_read):
    done = run(server, "green", show="descriptions", num_frames=1)
    [described] = lines(done.path.with_suffix(".jsonl.descriptions"))[1:]
    told = chat("green", show="descriptions", descriptions={"green.mp4": described["response"]})
    assert done.tokens("green") == server.prompt_tokens(told)
    assert frames_read(described["usage"]["prompt_tokens"], [{"role": "user", "content": DESCRIBE}]) == 1


def test_a_rotated_option_is_picked_by_its_new_letter_and_scored_by_its_old(server, run):
    plain, rotated = (run(server, "pick", num_frames=1, rotate=steps) for steps in (0, 2))
    assert [done.rows["pick"]["response"].strip()[0] for done in (plain, rotated)] == ["C", "A"]
    assert [done.score()["counts"]["correct"] for done in (plain, rotated)] == [1, 1]


def test_a_later_turn_has_the_frames_and_either_the_response_or_the_reference(server, run, chat):
    own = run(server, "talk/1,talk/2", num_frames=1)
    oracle = run(server, "talk/1,talk/2", num_frames=1, oracle_history=True)
    [reference] = [row["answer"] for row in ROWS if row["id"] == "talk/1"]
    for done, earlier in ((own, own.rows["talk/1"]["response"]), (oracle, reference)):
        assert named(done.rows["talk/2"]["response"]) == ["green"]
        assert done.tokens("talk/2") == server.prompt_tokens(chat("talk/2", earlier, num_frames=1))
    assert oracle.tokens("talk/2") > own.tokens("talk/2")  # the reference is longer than a reply may be


def test_a_system_message_and_an_instruction_reach_the_model(server, run, chat):
    done = run(server, "green", num_frames=1, system="You know colors.", instruction="Be brief.")
    [user] = chat("green", num_frames=1)
    user["content"][-1]["text"] = f"{QUESTION}\nBe brief."
    meant = [{"role": "system", "content": "You know colors."}, user]
    assert done.tokens("green") == server.prompt_tokens(meant) > server.prompt_tokens([user])
    assert named(done.rows["green"]["response"]) == ["green"]


@pytest.mark.parametrize(
    ("id", "settings"),
    [
        ("audible", {"layout": "video", "num_frames": 2}),
        ("pair", {"layout": "video", "num_frames": 2}),  # sent without vLLM's timing fields
        ("audible", {"layout": "file"}),
        ("audible", {"layout": "file", "file_as": "image_url"}),
    ],
    ids=str,
)
def test_a_layout_that_the_server_refuses_stops_the_run_with_a_remedy(server, run, id, settings):
    stopped = run(server, id, **settings).outcome
    assert stopped.code == 2
    assert "--layout images" in stopped.err
