"""What only one of the real servers does, and set-ups in which the model sees nothing."""

import pytest

from tests.support.colours import named
from tests.support.real_servers import llama_server, transformers_serve


def test_llama_server_without_a_projector_gives_errors_and_no_response(run):
    with llama_server(projector=False) as server:
        done = run(server, "green", num_frames=1)
    assert done.outcome.code != 0
    assert "mmproj" in done.outcome.err
    assert done.responses == []


def test_llama_server_refuses_a_prompt_beyond_its_context(run):
    with llama_server("--ctx-size", 256) as server:
        done = run(server, "green", num_frames=8)
    assert done.outcome.code != 0
    assert "context" in done.outcome.err
    assert done.responses == []


class TestTransformersServe:
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls):
        with transformers_serve() as running:
            yield running

    def test_it_reads_a_file_and_a_stretch_by_their_paths(self, server, run):
        done = run(server, "audible,stretch", layout="file", file_as="path")
        assert [named(done.rows[id]["response"]) for id in ("audible", "stretch")] == [["green"], ["green"]]
        assert done.tokens("stretch") < done.tokens("audible")

    def test_a_file_without_a_sound_track_stops_the_run(self, server, run):
        stopped = run(server, "green", layout="file", file_as="path").outcome
        assert stopped.code == 2
        assert "audio stream" in stopped.err

    def test_it_drops_a_part_that_it_does_not_know_and_the_run_notices(self, server, run):
        stopped = run(server, "audible", layout="file", file_as="input_video").outcome
        assert stopped.code == 2
        assert "--allow-blind" in stopped.err


def test_a_text_only_model_stops_the_run_or_is_marked_blind(run):
    with transformers_serve("text-model") as server:
        stopped = run(server, "red,green", num_frames=1)
        allowed = run(server, "red,green", num_frames=1, allow_blind=True)
    assert stopped.outcome.code == 2
    assert "no frames" in stopped.outcome.err
    assert stopped.responses == []
    assert [row["unseen"] for row in allowed.rows.values()] == [True, True]
    assert "blind:yes" in allowed.score()["signature"]
