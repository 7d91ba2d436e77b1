import json

import pytest
from datasets import load_dataset

import multivideo_bench as mvb
from tests.support.upstream import dialogue_file, lay_out, mvu_file, mvu_row, perception_row, turn


def perception_file(*rows, name="questions.json"):
    return {name: json.dumps(rows).encode()}


def custom_file(*rows):
    base = {"id": "q", "question": "Which?", "choices": ["x", "y"], "answer": "A", "videos": ["v.mp4"]}
    return {"questions.jsonl": "\n".join(json.dumps(base | row) for row in rows).encode()}


@pytest.mark.parametrize(
    ("options", "choices", "flags"),
    [
        (["A. Red", "B. Blue"], ["Red", "Blue"], []),
        (
            ["A.Red", "B) Blue", "C> Tan", "D: Pink", "E：Grey"],
            ["Red", "Blue", "Tan", "Pink", "Grey"],
            ["irregular"],
        ),
        (["A man", "J. Smith"], ["A man", "J. Smith"], ["irregular"]),
        (["A. Red", "Blue"], ["Red", "Blue"], ["irregular"]),
        (["A. B. King", "B. 3.5"], ["B. King", "3.5"], []),
        (["A. Red, dark, B. Blue"], ["Red, dark", "Blue"], ["packed"]),
    ],
)
def test_option_prefixes_are_removed_and_a_repair_is_flagged(tmp_path, options, choices, flags):
    [row] = mvb.load("mvu_eval", lay_out(tmp_path, mvu_file(mvu_row(options=options))))
    assert (row["choices"], [flag.split("_")[0] for flag in row["flags"]]) == (choices, flags)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_mvu_evals_list_form_gives_the_same_rows_as_its_object_form(tmp_path, encoding):
    listed = json.dumps([mvu_row(QA_index=0)], indent=1).replace("\n", "\r\n").encode(encoding)
    from_list = mvb.load("mvu_eval", lay_out(tmp_path / "list", {"MVU_Eval_QAs.json": listed}))
    assert from_list.to_list() == mvb.load("mvu_eval", lay_out(tmp_path, mvu_file(mvu_row()))).to_list()


def test_perceptioncomps_github_layout_is_read(tmp_path):
    files = perception_file(perception_row(7), name="benchmark/annotations/1-1114.json")
    [row] = mvb.load("perceptioncomp", lay_out(tmp_path, files))
    assert (row["id"], row["answer"], row["videos"][0]["path"], row["difficulty"]) == (
        "7",
        "B",
        "park walk.mp4",
        2,
    )


def test_turns_carry_their_kind_references_edges_and_evidence(tmp_path):
    references = {"acceptable_answers": ["cup", " ", "mug"], "reference_answer": "A cup", "answer": "cup"}
    files = dialogue_file(
        turn("T1", type="true_or_false_question", evidence=[{"t_start": "1:05", "t_end": "1:02:03"}]),
        turn("T2", {"T1": "referent"}, type="open_structured", options=None, answer_text="x", **references),
        turn("T9", {"T1": "answer"}, type="true_or_false_question", options=None, answer=False),
    )
    rows = mvb.load("videomembench", lay_out(tmp_path, files))
    assert [(row["id"], row["turn"], row["kind"], row["accepted_answers"]) for row in rows] == [
        ("v/T1", 1, "choice", []),
        ("v/T2", 2, "open", ["cup", "mug", "A cup"]),
        ("v/T9", 3, "boolean", ["False"]),
    ]
    assert rows[0]["evidence"] == [{"start_s": 65, "end_s": 3723}]
    assert rows[1]["depends_on"] == [{"id": "v/T1", "type": "episodic"}]


def test_a_custom_set_needs_only_the_essentials(tmp_path):
    files = custom_file(
        {"id": 7, "choices": ["A. x", "B. y"], "answer": "b", "dialogue_id": "d"},
        {"choices": None, "answer": "Yes", "dialogue_id": "d", "depends_on": [{"id": 7, "type": "Answer"}]},
    )
    rows = mvb.load("custom", lay_out(tmp_path, files))
    assert [(row["id"], row["turn"], row["kind"], row["choices"], row["answer"]) for row in rows] == [
        ("7", 1, "choice", ["x", "y"], "B"),
        ("q", 2, "boolean", [], "Yes"),
    ]


REPEATED_KEY = mvu_file(mvu_row(), mvu_row())["MVU_Eval_QAs.json"].replace(b'"1":', b'"0":')
DISAGREEING = {"depends_on": ["T1"], "dep_type": {}}


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("mvu_eval", mvu_file(mvu_row(), mvu_row(ground_truth="C")), r'QAs.json key "1".*"C".*A to B'),
        ("mvu_eval", {"MVU_Eval_QAs.json": REPEATED_KEY}, r'QAs.json line 1: key "0" is repeated'),
        ("mvu_eval", {"MVU_Eval_QAs.json": b'{"0": {\n"task":'}, r"QAs.json line 2: not valid JSON"),
        ("mvu_eval", {"MVU_Eval_QAs.json": b"[]"}, "holds no question"),
        ("mvu_eval", {"other.json": b"[]"}, "holds no MVU_Eval_QAs.json"),
        *[
            ("mvu_eval", mvu_file(mvu_row([path])), r'key "0".*leaves the data folder')
            for path in ("../x.mp4", "a/../../x.mp4", "/etc/x.mp4", "C:\\x.mp4", "..\\x.mp4", "")
        ],
        ("perceptioncomp", perception_file(perception_row(1), perception_row(1)), r"item 2.*again.*item 1"),
        ("perceptioncomp", perception_file(perception_row(1, answer_id=5)), r'item 1: key "1".*answer_id'),
        ("perceptioncomp", perception_file(perception_row(1, answer_id=-1)), r'item 1: key "1".*answer_id'),
        ("videomembench", dialogue_file(turn("T1", {"T2": "answer"}), turn("T2")), r'line 1.*"v/T1".*"v/T2"'),
        ("videomembench", dialogue_file(turn("T1", {"T1": "answer"})), "not an earlier turn"),
        ("videomembench", dialogue_file(turn("T1"), turn("T1")), "item 2.*appears again"),
        ("videomembench", dialogue_file(turn("T1", options={"C": "x", "D": "y"})), "item 1.*one of C, D"),
        ("videomembench", dialogue_file(turn("T1", options={"B": "x", "2": "y"})), "item 1.*own letter"),
        ("videomembench", dialogue_file(turn("T1", type="essay")), "item 1.*essay"),
        ("videomembench", dialogue_file(turn("T1"), turn("T2", dependency=DISAGREEING)), "item 2.*different"),
        ("videomembench", dialogue_file(turn("T1"), turn("T2", {"T1": "causal"})), "item 2.*causal"),
        ("custom", custom_file({}, {"id": "r", "question": None}), r'line 2: field "question"'),
        ("custom", custom_file({"id": None}), r'line 1: field "id"'),
        ("custom", custom_file({"choices": "x, y"}), r'line 1: field "choices"'),
        ("custom", custom_file({"choices": None}), r'line 1.*field "choices"'),
        ("custom", custom_file({"videos": []}), r'line 1.*field "videos"'),
        ("custom", custom_file({"dialogue_id": "d", "turn": 2}), r'line 1.*field "turn"'),
        ("custom", custom_file({"format": 3}), "line 1: has format 3.*upgrade"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(tmp_path, name, files, message):
    with pytest.raises(mvb.InputError, match=message):
        mvb.load(name, lay_out(tmp_path, files))


def test_a_task_in_another_letter_case_or_with_stray_spaces_is_the_same_task(tmp_path):
    rows = mvb.load("mvu_eval", lay_out(tmp_path, mvu_file(mvu_row(task=" COUNTING "), mvu_row())))
    assert [(row["task"], row["group"]) for row in rows] == [("Counting", "perception")] * 2


def test_a_split_says_whom_to_cite_and_warns_of_a_video_folder_without_its_videos(tmp_path, caplog):
    split = mvb.load("mvu_eval", lay_out(tmp_path, mvu_file(mvu_row())), video_dir=tmp_path / "vidoes")
    assert "vidoes holds none of the videos, such as a.mp4" in caplog.text
    assert "2511.07250" in split.info.citation


@pytest.mark.parametrize("argument", ["data_files", "revision"])
def test_an_argument_that_would_be_ignored_is_refused(tmp_path, argument):
    folder = str(lay_out(tmp_path, mvu_file(mvu_row())))
    with pytest.raises(mvb.InputError, match=f"{argument}= does not apply"):
        load_dataset("multivideo_bench", "mvu_eval", data_dir=folder, **{argument: "other"})
