import base64
import io
import json

import pytest
from PIL import Image

from tests.support import kinds
from tests.support.cli import cli, write_jsonl
from tests.support.clips import number_of, numbered_clip, numbered_folder

ASKED = {"question": "What flies?", "choices": ["kite", "boat", "car"], "answer": "A", "videos": ["a.mp4"]}
MARKUP = """</script><!-- <script>alert(1)</script><img src=x onerror="alert(2)">&lt;b&gt;{{ 7*7 }}\u2028"""


def custom(folder, rows, responses, header=None, name="run"):
    """The arguments for a run on these rows. A response is text, or the fields of its record."""
    write_jsonl(folder / "questions.jsonl", [ASKED | {"id": at} | row for at, row in enumerate(rows)])
    records = [
        {"id": at} | ({"response": said} if isinstance(said, str) else said)
        for at, said in enumerate(responses)
        if said is not None
    ]
    first = [{"run": {"format": 1, **header}}] if header else []
    return "custom", write_jsonl(folder / f"{name}.jsonl", first + records), "--data-dir", folder


def listed(page):
    return page.locator("#question-list .question").evaluate_all(
        "cards => cards.map(card => card.dataset.id)"
    )


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def test_the_real_run_shows_the_authors_figures_and_fits_a_phone(report, shared):
    folder = shared / "perceptioncomp"
    page = report("perceptioncomp", folder / "results/Results-gpt-5.2.json", "--data-dir", folder)
    assert texts(page, ".big b") == ["40.75"]
    by_task = texts(page, ".chart:has-text('By task') .value")
    assert by_task == ["42.97", "44.16", "27.46", "38.28", "48.99", "48.00", "38.71"]
    assert {"85.10", "≈ 45.96"} <= set(texts(page, "#standing .value"))

    ticks = [tick.bounding_box()["x"] for tick in page.locator("#standing .run .grid").all()]
    dot = page.locator("#standing .dot").bounding_box()
    assert (dot["x"] + dot["width"] / 2 - ticks[0]) / (ticks[-1] - ticks[0]) == pytest.approx(
        0.4075, abs=0.01
    )
    page.check("#standing input")
    assert page.locator("#standing .cell:visible").count() == 25

    page.select_option("#task", "sport")
    page.select_option("#outcome", "correct")
    assert texts(page, "#question-count") == ["53 of 1,114 questions"]
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_stays_text_wherever_it_stands(report, tmp_path):
    row = {"question": MARKUP, "choices": [MARKUP, "b"], "task": MARKUP, "dialogue_id": MARKUP}
    page = report(*custom(tmp_path, [row], [f"{MARKUP}\nAnswer: A"], {"model": MARKUP}))
    assert page.locator(".response").text_content() == f"{MARKUP}\nAnswer: A"
    assert page.locator(".asked").text_content() == MARKUP
    assert page.locator(".card h2 small").text_content() == MARKUP
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
    page.select_option("#task", index=1)
    assert listed(page) == ["0"]


def test_the_policy_stops_markup_that_got_in_by_some_other_way(browser, tmp_path):
    out = tmp_path / "report.html"
    cli("report", *custom(tmp_path, [{}], ["A"]), "--out", out)
    Image.new("RGB", (9, 9)).save(tmp_path / "near.png")
    added = '<script>window.ran = true</script><img src="near.png"></body>'
    out.write_text(out.read_text(encoding="utf-8").replace("</body>", added), encoding="utf-8")
    page = browser.new_page()
    page.goto(out.as_uri())
    assert page.evaluate("[window.ran, document.images[0].naturalWidth]") == [None, 0]


@pytest.mark.parametrize("before", ["🎥🎥 𝒳 é 视频\r\n", "🎥 thinking on. " * 400])
def test_the_highlight_lies_on_the_answer_after_any_characters(report, tmp_path, before):
    response = f"{before}\n<answer>B</answer> 🎥"
    page = report(*custom(tmp_path, [{}], [response]))
    assert texts(page, "mark") == ["B"]
    for button in page.locator(".response + button").all():
        button.click()
    assert (page.locator(".response").text_content(), texts(page, "mark")) == (response, ["B"])


def test_filters_search_and_pages_find_the_right_questions(report, tmp_path):
    rows = [{"task": "odd" if at % 2 else "even", "question": f"Clip {at}?"} for at in range(25)]
    rows[7]["choices"] = ["kite", "kite"]
    responses = ["A"] * 21 + ["Answer: B, at a cost of (1+1)$", None, {"error": "timed out"}, "Hmm."]
    page = report(*custom(tmp_path, rows, responses))
    assert listed(page) == [str(at) for at in range(20)]
    page.click("#question-pager >> text=Next")
    assert listed(page) == ["20", "21", "22", "23", "24"]
    for outcome, found in {"wrong": "21", "missing": "22", "error": "23", "no_answer": "24"}.items():
        page.select_option("#outcome", outcome)
        assert listed(page) == [found]
    page.select_option("#task", "odd")
    assert listed(page) == []
    page.select_option("#outcome", "")
    page.fill("#search", "COST OF (1+1)$")
    assert listed(page) == ["21"]
    page.fill("#search", "")
    page.check("#flagged")
    assert listed(page) == ["7"]


def test_the_rows_on_which_the_rules_disagree_show_both_readings(report, shared, tmp_path):
    gold = json.loads((shared / "mvu_eval/MVU_Eval_QAs.json").read_text(encoding="utf-8"))["1"][
        "ground_truth"
    ]
    records = [{"id": 0, "response": "B"}, {"id": 1, "response": f"The answer is {gold}."}]
    run = write_jsonl(tmp_path / "run.jsonl", records)
    page = report("mvu_eval", run, "--data-dir", shared / "mvu_eval")
    page.check("#rules-disagree")
    assert listed(page) == ["1"]
    assert texts(page, ".readings b") == [gold, "T"]
    assert texts(page, ".badge") == ["right", "rules disagree"]
    hint = page.locator(".chart:has-text('By task') .line").first.get_attribute("title")
    assert "Human 98.4" in hint
    assert "GPT-4o 54.7" in hint


def test_runs_on_different_rows_share_one_page(report, tmp_path):
    rows = [{"question": f"Clip {at}?"} for at in range(3)]
    *_, second, _, _ = custom(tmp_path, rows, [None, "A", "Answer: C"], name="second")
    page = report(*custom(tmp_path, rows, ["A", "A", "A"], name="first"), second, "--only-predicted")
    assert texts(page, ".big b") == ["100.00", "50.00"]
    page.check("#runs-disagree")
    assert listed(page) == ["2"]
    page.click(".others >> text=second")
    assert texts(page, ".response") == ["Answer: C"]
    page.uncheck("#runs-disagree")
    page.select_option("#run", label="second")
    assert listed(page) == ["1", "2"]


def test_rotated_options_are_shown_as_the_model_saw_them(report, tmp_path):
    page = report(*custom(tmp_path, [{}], ["C"], {"settings": {"rotate": 1}}))
    assert texts(page, ".options span") == ["car", "kite", "boat"]
    assert texts(page, ".options small") == ["", "gold", "chosen"]
    assert set(texts(page, ".readings b")) == set(texts(page, "mark")) == {"C"}


def test_a_dialogue_shows_where_its_chain_broke(report, tmp_path):
    def turn(dialogue, **parents):
        return {
            "dialogue_id": dialogue,
            "depends_on": [{"id": at, "type": how} for how, at in parents.items()],
        }

    spoken = {"choices": [], "answer": "a red kite"}
    rows = [turn("x"), turn("x", answer=0), turn("x", answer=1), turn("x", answer=2), turn("x", episodic=1)]
    rows += [turn("y") | spoken, turn("y", answer=5), turn("y", answer=6)]
    page = report(*custom(tmp_path, rows, ["A", "B", "A", "A", "A", "Some toy.", "A", "B"]))
    states = page.locator(".turn").evaluate_all("turns => turns.map(turn => turn.classList[1])")
    assert states == ["correct", "wrong", "lost", "lost", "correct", "ungraded", "correct", "wrong"]
    assert texts(page, ".dialogue .broke") == ["Chain broke at T2."]
    edges = [page.locator(f".dialogue .edge.{kind}").count() for kind in ("answer", "broken", "episodic")]
    assert edges == [5, 2, 1]
    assert texts(page, ".big b") == [f"{(62.5 + 100 + 0) / 3:.2f} to {(75 + 100 + 20) / 3:.2f}"]
    page.locator(".turn.lost").first.click()
    assert page.locator(".dialogue .question").get_attribute("data-id") == "2"
    page.check("#only-broken")
    assert texts(page, ".dialogue > header b") == ["x"]


def test_thumbnails_come_only_from_cached_frames_and_are_stored_once(report, tmp_path):
    for name in ("a.mp4", "b.mp4"):
        numbered_clip(tmp_path / name, size=(256, 144), tag=ord(name[0]))
    rows = [{}, {"question": "Again?"}, {"videos": ["b.mp4"]}]
    arguments = custom(tmp_path, rows, "AAA", {"settings": {"frames": "4-floor-long720-q75"}})
    cache = ("--cache-dir", tmp_path / "cache")
    assert report(*arguments, *cache).locator("img").count() == 0
    assert not (tmp_path / "cache").exists()

    assert cli("frames", "custom", "--data-dir", tmp_path, "--ids", 0, "--num-frames", 4, *cache).code == 0
    page = report(*arguments, *cache)
    first, second = page.locator("img").evaluate_all("all => all.map(img => [img.src, img.naturalWidth])")
    assert first == second
    assert Image.open(io.BytesIO(base64.b64decode(first[0].partition(",")[2]))).size == (first[1], 72)
    assert first[1] // 128 == 4
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count(first[0]) == 1


def test_each_stretch_has_its_own_thumbnail_and_its_times(report, tmp_path):
    numbered_clip(tmp_path / "a.mp4")
    numbered_folder(tmp_path / "stills")
    early, late = {"path": "a.mp4", "end_s": 1.5}, {"path": "a.mp4", "start_s": 2}
    rows = [{"videos": [early]}, {"videos": [late, "stills"]}]
    arguments = custom(tmp_path, rows, "AA", {"settings": {"frames": "1-floor-long720-q75"}})
    cache = ("--cache-dir", tmp_path / "cache")
    assert "a.mp4 (0 s to 1.5 s)" in texts(report(*arguments, *cache), ".videos")

    assert cli("frames", "custom", "--data-dir", tmp_path, "--num-frames", 1, *cache).code == 0
    page = report(*arguments, *cache)
    captions = ["a.mp4 (0 s to 1.5 s)", "Video 1: a.mp4 (2 s to the end)", "Video 2"]
    assert texts(page, ".videos figcaption") == captions
    sources = page.locator("img").evaluate_all("all => all.map(img => img.src)")
    assert [number_of(base64.b64decode(source.partition(",")[2])) for source in sources] == [0, 20, 0]


def test_the_page_names_no_folder_of_the_machine(tmp_path):
    failed = {"error": f"{tmp_path}/My Videos/a.mp4: no such video file"}
    one = custom(tmp_path, [{}], [failed], {"model": f"{tmp_path}/weights/tiny"})
    other = custom(tmp_path / "other", [{}], ["A"], {"model": f"{tmp_path}/weights/tiny"})[1]
    assert cli("report", *one, other, "--out", tmp_path / "report.html").code == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "…/a.mp4: no such video file" in page
    assert tmp_path.name not in page
    assert "My Videos" not in page


def test_neither_a_page_nor_an_input_is_overwritten_by_accident(tmp_path):
    arguments, out = custom(tmp_path, [{}], ["A"]), tmp_path / "report.html"
    out.write_text("mine")
    refused = cli("report", *arguments, "--out", out)
    assert (refused.code, "--overwrite" in refused.err, out.read_text()) == (2, True, "mine")
    for given in (arguments[1], tmp_path / "questions.jsonl"):
        before = given.read_bytes()
        assert cli("report", *arguments, "--out", given, "--overwrite").code == 2
        assert given.read_bytes() == before
    assert cli("report", *arguments, "--out", out, "--overwrite", "--json").json["runs"] == ["run"]


def test_each_kind_shows_its_gold_what_was_read_and_partial_credit(report, tmp_path):
    page = report(*custom(tmp_path, [row | {"id": at} for at, row in enumerate(kinds.ROWS)], kinds.ASTRAY))
    assert texts(page, ".big b") == ["12.50"]
    subset, order, interval, number = texts(page, "#question-list .question")
    assert "Aredgold, chosenBgreenCbluegoldDgrey" in subset
    assert ("3blueReference 2,3,1" in order, "Reference 3" in number) == (True, True)
    assert interval.startswith("credit 0.5")
    assert texts(page, "#question-list mark") == ["A", "3, 2, 1", "1 to 2 seconds", "4"]
