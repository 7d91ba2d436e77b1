"""Small invented question sets and runs on them, for the tests of scores and comparisons."""

from tests.support.cli import write_jsonl


def row(key, answer="A", parents=None, **changes):
    """A choice row; `parents` maps ids to the type of edge."""
    edges = [{"id": parent, "type": kind} for parent, kind in (parents or {}).items()]
    base = {"id": str(key), "question": f"Question {key}?", "choices": ["red", "green", "blue", "grey"]}
    return base | {"answer": answer, "videos": ["v.mp4"], "depends_on": edges} | changes


def dialogue(name, *parents, **changes):
    """One turn for each mapping of parents' turn numbers to types of edge."""
    return [
        row(
            f"{name}/{turn}",
            parents={f"{name}/{parent}": kind for parent, kind in own.items()},
            dialogue_id=name,
            turn=turn,
            **changes,
        )
        for turn, own in enumerate(parents, 1)
    ]


def custom(folder, rows):
    """The arguments that name these rows as a benchmark."""
    write_jsonl(folder / "set" / "questions.jsonl", rows)
    return "custom", "--data-dir", folder / "set"


def run_file(path, responses, **header):
    """`responses` maps ids to text, or is a string with one letter for each id from 0."""
    pairs = enumerate(responses) if isinstance(responses, str) else responses.items()
    lines = [{"id": str(key), "response": text} for key, text in pairs]
    return write_jsonl(path, [{"run": {"format": 1, **header}}, *lines] if header else lines)
