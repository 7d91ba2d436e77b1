"""Small invented annotation files in each benchmark's upstream layout."""

import json


def mvu_row(paths=("a.mp4", "b.mp4"), task="Counting", **changes):
    row = {"video_paths": list(paths), "question": "Which has more?", "options": ["A. Video 1", "B. Video 2"]}
    return row | {"ground_truth": "B", "task": task} | changes


def mvu_file(*rows):
    return {"MVU_Eval_QAs.json": json.dumps({str(key): row for key, row in enumerate(rows)}).encode()}


def perception_row(key, video="park walk", **changes):
    choices = {
        f"answer_choice_{index}": text for index, text in enumerate(["Red", "Blue", "Tan", "Pink", "Grey"])
    }
    row = {"key": str(key), "video_id": video, "question": f"Colour of sign {key}?", **choices}
    return row | {"answer_id": 1, "answer": "Blue", "category": "sport", "difficulty": 2} | changes


def turn(turn_id, parents=None, **changes):
    dependency = parents and {"depends_on": list(parents), "dep_type": parents}
    row = {"turn_id": turn_id, "type": "multi_choice_question", "question": f"What is {turn_id}?"}
    return row | {"options": {"A": "Up", "B": "Down"}, "answer": "A", "dependency": dependency} | changes


def dialogue_file(*turns, video="v.mp4"):
    return {
        "annotations.jsonl": json.dumps({"video_id": "v", "video_name": video, "dialogue": turns}).encode()
    }


def lay_out(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def cross_row(key, **changes):
    videos = {"video_1": f"{key}/a.mp4", "video_2": f"{key}/b.mp4", "video_3": None, "video_4": None}
    row = {"id": key, "task_type": "Joint-video Counting", **videos, "question": f"How many at stall {key}?"}
    return row | {"options": ["A. 1.", "B. 2.", "C. 3."], "answer": "B"} | changes
