import doctest
from pathlib import Path
from types import SimpleNamespace

import evaluate
import pandas
import pytest

import multivideo_bench as mvb
from tests.support.upstream import dialogue_file, lay_out, mvu_file, mvu_row, turn

NAMES = ("multiple_choice", "dependency_chain", "random_baseline")


def metric(name):
    return evaluate.load(mvb.metric_path(name))


@pytest.fixture
def split(tmp_path):
    rows = [mvu_row(), mvu_row(ground_truth="A"), mvu_row(task="TR"), mvu_row(task="TR")]
    return mvb.load("mvu_eval", lay_out(tmp_path, mvu_file(*rows)))


RESPONSES = [None, "A", "The answer is B.", "It is Video 2."]


@pytest.mark.parametrize("name", NAMES)
def test_each_cards_example_gives_what_it_shows(name):
    card = (Path(mvb.metric_path(name)) / "README.md").read_text("utf-8").replace("```", "\n")
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(card, {}, name, None, 0))
    assert (result.failed, result.attempted > 2) == (0, True)


def test_compute_add_and_add_batch_agree(split):
    accuracy = metric("multiple_choice")
    whole = accuracy.compute(predictions=RESPONSES, references=split)
    assert (whole["accuracy"], whole["counts"]["missing"]) == (75, 1)
    assert {task: cell["accuracy"] for task, cell in whole["by"]["task"].items()} == {
        "Counting": 50,
        "TR": 100,
    }
    accuracy.add(prediction=None, reference=split[0] | {"my_own_key": object()})
    accuracy.add_batch(predictions=RESPONSES[1:], references=split[1:])
    assert accuracy.compute() == whole


def test_the_official_rule_comes_from_the_rows_or_from_the_argument(split):
    accuracy = metric("multiple_choice")
    assert accuracy.compute(predictions=RESPONSES, references=split, rule="official")["accuracy"] == 25
    letters = {"predictions": RESPONSES, "references": list("BABB"), "rule": "official"}
    with pytest.raises(mvb.InputError, match="pass benchmark="):
        accuracy.compute(**letters)
    assert accuracy.compute(**letters, benchmark="mvu_eval")["accuracy"] == 25


def test_two_scorers_at_once_share_nothing(split):
    first, second = metric("multiple_choice"), metric("multiple_choice")
    first.add(prediction="B", reference="B")
    second.add(prediction="A", reference="B")
    assert (first.cache_file_name, second.compute()["accuracy"], first.compute()["accuracy"]) == (
        None,
        0,
        100,
    )


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (["A"], ["A", "B"], "1 predictions for 2 references"),
        ({"A": "B"}, ["A"], "predictions is of type dict"),
        ("AB", ["A", "B"], "predictions is of type str"),
        ([1], ["B"], "is not text"),
        (["A"], ["Blue"], "not one of the options' letters"),
        (["A"], {"answer": "A", "task": None}, "expected rows, found a dict"),
        ([], [], "nothing to score"),
        (None, None, "nothing to score"),
    ],
)
def test_input_that_could_be_misread_is_refused(predictions, references, message):
    with pytest.raises(mvb.InputError, match=message):
        metric("multiple_choice").compute(predictions=predictions, references=references)


def test_an_open_turn_without_a_verdict_leaves_bounds(tmp_path):
    opening = turn("T1", type="open_structured", options=None, answer="a kettle")
    files = dialogue_file(opening, turn("T2", {"T1": "answer"}), turn("T3", {"T1": "episodic"}))
    given = {
        "predictions": ["a pot", "A", "A"],
        "references": mvb.load("videomembench", lay_out(tmp_path, files)),
    }
    chains = metric("dependency_chain")
    result = chains.compute(**given)
    assert (result["epi_dep_acc"], result["ans_dep_acc"], result["bounds"]["ans_dep_acc"]) == (
        100,
        None,
        [0, 100],
    )
    assert chains.compute(**given, verdicts={"v/T1": False})["overall"] == pytest.approx((200 / 3 + 100) / 3)
    with pytest.raises(mvb.InputError, match='"T1", which no row has'):
        chains.compute(**given, verdicts={"T1": True})


def test_the_baseline_needs_only_references_but_needs_their_options(split):
    baseline = metric("random_baseline")
    baseline.add(reference=split[0])
    baseline.add_batch(references=split.select([1, 2, 3]))
    result = baseline.compute()
    assert (result["accuracy"], result["best_letter"]) == (50, {"letter": "B", "accuracy": 75})
    with pytest.raises(mvb.InputError, match="number of options"):
        baseline.compute(references=["A"])


def test_a_mistyped_metric_gets_a_suggestion():
    with pytest.raises(mvb.InputError, match='Did you mean "multiple_choice"'):
        mvb.metric_path("multiple-choice")


@pytest.mark.parametrize(
    "shaped",
    [
        lambda split: split.to_pandas(),
        lambda split: split.to_pandas().convert_dtypes(),
        lambda split: [row for _, row in split.to_pandas().iterrows()],
        lambda split: split.with_format("pandas"),
        lambda split: split.with_format("arrow"),
        lambda split: split.with_format("numpy")[:],
        lambda split: split.data.table,
        lambda split: split.to_iterable_dataset(),
    ],
)
def test_rows_score_alike_in_every_shape_that_datasets_gives(split, shaped):
    result = metric("multiple_choice").compute(
        predictions=pandas.Series(RESPONSES, dtype="string"), references=shaped(split)
    )
    report = mvb.score(dict(zip("0123", [pandas.NA, *RESPONSES[1:]], strict=True)), shaped(split))
    assert (result["accuracy"], result["counts"]["missing"]) == (75, 1)
    assert (report.counts, report.signature) == (result["counts"], result["signature"])


def test_add_takes_the_plural_names_that_evaluate_documents_and_combine_uses(split):
    both = evaluate.combine([metric("multiple_choice"), metric("dependency_chain")], force_prefix=True)
    for response, row in zip(RESPONSES, split, strict=True):
        both.add(prediction=response, reference=row)
    result = both.compute()
    assert (result["multiple_choice_accuracy"], result["dependency_chain_turn_acc"]) == (75, 75)


def test_a_column_of_letters_and_truth_words_serves_as_references():
    result = metric("multiple_choice").compute(predictions=["B", "No.", "No."], references=["B", "No", "Yes"])
    assert (result["counts"]["correct"], result["counts"]["wrong"]) == (2, 1)


def test_score_refuses_what_it_could_misread(split):
    for unkeyed in (RESPONSES[1:], pandas.Series(RESPONSES[1:])):
        with pytest.raises(mvb.InputError, match=r"dict\(zip"):
            mvb.score(unkeyed, split)
    with pytest.raises(mvb.InputError, match="is not text"):
        mvb.score({"0": SimpleNamespace(content="The answer is B.")}, split)
    with pytest.raises(mvb.InputError, match="verdicts= names a file"):
        mvb.score({"0": "B"}, split, verdicts={"0": True})
    with pytest.raises(mvb.InputError, match='2 rows have the id "0"'):
        mvb.score({"0": "A"}, [split[0], split[1] | {"id": "0"}])
