"""Sets of options, orders, windows and numbers."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from multivideo_bench.extraction import (
    Window,
    extract_number,
    extract_order,
    extract_subset,
    extract_windows,
)

CHOICES = ["White", "Black", "Black and gold", "Orange"]
STEPS = ["Boil the water", "Add the pasta", "Drain it"]
READERS = [
    lambda text, **more: extract_subset(text, CHOICES, **more),
    lambda text, **more: extract_order(text, 3, STEPS, **more),
    extract_windows,
    extract_number,
]


def table(text):
    """Rows of a result ("-" for none), a space and a response, in which ⏎ is a line break."""
    rows = (line.strip().split(" ", 1) for line in text.strip().split("\n"))
    return [(response.replace("⏎", "\n"), expected) for expected, response in rows]


def written(windows):
    return ",".join(f"{float(each.start):g}-{float(each.end):g}" for each in windows or ()) or "-"


SUBSETS = """
    BD BD
    BD DB
    ABC A to C
    ABC The right ones are A through C.
    ABC A-B-C
    - A-C
    BD bd
    BD b, d
    BD B and D
    BD B,D
    BD B D
    BD B⏎D
    B B
    A A
    ABD A, B, and D.
    ABCD ABCD
    ABCD All of them are correct.
    BD ["B", "D"]
    BD {"answer": ["B", "D"]}
    BD (B) and (D)
    BD **B**, **D**
    BD \\boxed{BD}
    BD \\boxed{B, D}
    BD <answer>B, D</answer>
    BD <think>A and C?</think>BD
    BD Both B and D hold, but not A
    BD The correct options are B and D.
    BD The answers are B and D, since A is too pale.
    BD Options B and D are correct. Option A is wrong.
    BD A is wrong. B is correct. C is incorrect. D is correct.
    BD A. White - no⏎B. Black - yes⏎C. Black and gold - no⏎D. Orange - yes
    BD B. Black⏎D. Orange
    BD Answer:⏎- B. Black⏎- D. Orange
    BD Black and orange
    AC The answer is white, and black and gold.
    BD Answer: AC. Wait, that was the other boat. Answer: BD
    BD I would choose B and D because A and C never appear.
    BD B is right, and so is D.
    BD B fits. D also fits.
    BD A boat passes in video A. So B and D.
    BD \\boxed{B} and \\boxed{D}
    BD Correct: B, D. Incorrect: A, C
    BD Option A: too pale. Incorrect.⏎Option B: the hull, so correct.⏎Option D: the sail. Correct.
    BD 答案：B、D
    BD 选BD
    BD B和D都正确，A不正确。
    BD I cannot tell. If I had to guess, B and D.
    - B or D
    - Answer: B, F
    - Answer: BF
    - BD. Final answer: none
    - Neither A nor B.
    - A white boat passes, then an orange one.
    - A. White⏎B. Black⏎C. Black and gold⏎D. Orange
    - I cannot see the videos.
    - <think>B and D fit, unless the
"""
ORDERS = """
    231 2->3->1
    231 2 → 3 → 1
    231 2,3,1
    231 2 3 1
    231 2-3-1
    231 231
    123 1->2->3
    123 1, 2, 3
    123 The order is 1, 2, 3.
    231 [2, 3, 1]
    231 {"order": [2, 3, 1]}
    231 $2 \\rightarrow 3 \\rightarrow 1$
    231 Video 2, then 3, and last 1
    231 Segment 2 -> Segment 3 -> Segment 1
    231 Segment 2 comes first, followed by segment 3, and finally segment 1.
    231 First the second clip, then the third clip, then the first clip.
    231 1. Segment 2⏎2. Segment 3⏎3. Segment 1
    231 1. Segment 2: the water boils⏎2. Segment 3: pasta goes in⏎3. Segment 1: it is drained
    231 Segment 2 (chopping) -> Segment 3 (frying) -> Segment 1 (serving)
    231 Segment 1 shows plating. Segment 2 shows chopping. Segment 3 shows frying.⏎So the order is 2->3->1.
    231 Of the 3 segments, the correct order is 2, 3, 1.
    231 1->2->3. No wait, 2->3->1.
    231 It is 2->3->1, not 1->2->3.
    231 <think>1->2->3</think><answer>2->3->1</answer>
    231 2->3->1⏎⏎Segment 2 shows chopping, and then segment 3 shows frying.
    231 Add the pasta, drain it, then boil the water.
    231 2. Add the pasta⏎3. Drain it⏎1. Boil the water
    231 顺序是2、3、1。
    231 先是片段2，然后是片段3，最后是片段1。
    231 Step 1: Segment 2⏎Step 2: Segment 3⏎Step 3: Segment 1
    231 1st: video 2, 2nd: video 3, 3rd: video 1
    - Clip 1 is last, clip 2 is first, clip 3 is second.
    - 2->3
    - 2->3->3
    - 2->3->1->4
    - 2->3->1->2
    - 2->3->1 or 3->2->1
    - 2->3->1. Final answer: 2->3
    - Segment 1 shows plating. Segment 2 shows chopping. Segment 3 shows frying.
    - Videos 1, 2 and 3 show a kitchen.
    - Segment 2 comes after segment 3, which comes after segment 1.
    - I cannot determine the order of 1, 2, 3.
"""
WINDOWS = """
    15-23 15,23
    15-23 15, 23
    15-23 The event happens in [15 s] - [23 s] seconds
    15.5-23.25 15.5,23.25
    100-120 100,120
    15-23 15-23
    15-23 (15, 23)
    15-23 from 0:15 to 0:23
    15-23 [[15.0, 23.0]]
    15-23 15s - 23s
    15-23 15 sec to 23 sec
    15-23 [00:15, 00:23]
    15-23 <15> - <23> seconds
    15-23 Start: 15.0s⏎End: 23.0s
    15-23 {"start_time": "00:15", "end_time": "00:23"}
    15-23 It begins around the 15-second mark and continues until 23 seconds.
    15-23 It starts at 15 s and lasts for 8 seconds.
    15-23 It starts at 15 seconds. It ends at 23 seconds.
    15-23 between fifteen and twenty-three seconds
    0-23 From the beginning to 23 seconds.
    60-120 From 1 to 2 minutes.
    65-90 1 min 5 s to 1 min 30 s
    65-90 1m05s-1m30s
    65-90 from 1 minute and 5 seconds to 1 minute and 30 seconds
    3723-3730.5 1:02:03 - 1:02:10.5
    15-23 从15秒到23秒
    65-90 事件发生在1分5秒至1分30秒。
    15-23 \\boxed{15, 23}
    15-23 In Video 2, 15 to 23 seconds.
    15-23 I see 2-3 people. They dance from 15 to 23 seconds.
    15-23 From 0 to 4 s a title shows. The event happens in 15 - 23 seconds.
    15-23 The event happens in 15 - 23 seconds. From 30 to 40 s he rests.
    15-23 Not 0-4 s, but 15-23 s.
    15-23 5-9 seconds. Actually, 15-23 seconds.
    15-23 0-10 s: a title⏎10-30 s: a dance⏎⏎Answer: 15-23
    15-23 0-10 s: a title⏎10-30 s: a dance⏎⏎So it is from 15 to 23 s.
    56-76,96-150 56-76,96-150
    96-150,56-76 96-150, 56-76
    56-76,96-150 [56, 76], [96, 150]
    56-76,96-150 Answer: 56-76 s and 96-150 s
    56-76,96-150 <answer>56-76⏎96-150</answer>
    56-76,96-150 It happens from 56 to 76 seconds. It also occurs from 96 to 150 seconds.
    56-76,96-150 The event occurs twice:⏎- 0:56 - 1:16 (indoors)⏎- 1:36 - 2:30 (outdoors)
    56-76,96-150 [{"start": 56, "end": 76}, {"start": 96, "end": 150}]
    56-76,96-150 ```json⏎[[56, 76],⏎ [96, 150]]⏎```
    9-3,4-4 Relevant windows: [[9, 3], [4, 4]]
    15-23 <start>15</start><end>23</end>
    15-23 It happens in 5 - 9 seconds. Looking again, it happens in 15 - 23 seconds.
    - []
    - 23,15
    - 15-23 or 40-50
    - 15-23. Final answer: N/A
    - Frames at 0, 4, 9, 13 are dark.
    - Frames 10-20 are dark.
    - It does not happen between 15 and 23 seconds.
    - <think>It may be 15-23, but
"""
NUMBERS = """
    3 3
    3 3.
    3 three times
    3 I count 3 of the 5 clips
    3 3 out of 5
    0 0
    0 none
    0 None of the clips shows it.
    0 They never jump.
    0 There are no dogs.
    1 Only once.
    1 One
    2 He does it twice.
    -4 -4
    -4.5 The answer is −4.5.
    -4 minus four
    0.75 3/4
    0.75 \\boxed{\\frac{3}{4}}
    0.5 .5
    2.5 two and a half
    2.5 two point five
    1200 1,200
    1200 one thousand two hundred
    121 one hundred and twenty-one
    12 a dozen
    1500000 1.5 million
    45 45%
    3 三次
    2 一共有两个人。
    125 答案是一百二十五
    3 {"count": 3}
    3 <think>Maybe 2.</think>3
    3 <answer>3</answer>
    3 **3**⏎⏎The first is at 0:04 and the last one at 12 seconds.
    3 In Video 2 there are 3 dogs.
    3 The 2 men jump 3 times.
    3 1. A jump at 0:04⏎2. A jump at 0:09⏎3. A jump at 0:12⏎⏎Total: 3
    5 2 + 3 = 5
    5 Video 1 has 2 and Video 2 has 3, so 5 in total.
    4 Answer: 3. Wait, I missed one. Answer: 4
    4 I see 3. No wait, 4.
    4 4, not 3.
    3 I can't be sure, but probably 3.
    3 3⏎Question: how many cats? Answer: 5
    3 There are 5 clips, and 3 of them show a dog.
    1200 一千二
    - 1, 2, 3
    - 3 or 4
    - 3-4 times
    - between 3 and 5
    - More than 3.
    - Several times.
    - 1/0
    - Video 1 has 2 and Video 2 has 3.
    - I cannot count them from 8 frames.
    - Maybe 3. Answer: unknown
    - The one on the left jumps at 0:15.
    - <think>That makes 3, and then
"""


@pytest.mark.parametrize(("response", "expected"), table(SUBSETS))
def test_a_set_of_options_is_read(response, expected):
    assert ("".join("ABCD"[at] for at in extract_subset(response, CHOICES).value or ()) or "-") == expected


@pytest.mark.parametrize(("response", "expected"), table(ORDERS))
def test_an_order_is_read(response, expected):
    assert ("".join(map(str, extract_order(response, 3, STEPS).value or ())) or "-") == expected


@pytest.mark.parametrize(("response", "expected"), table(WINDOWS))
def test_windows_are_read(response, expected):
    assert written(extract_windows(response).value) == expected


@pytest.mark.parametrize(("response", "expected"), table(NUMBERS))
def test_a_number_is_read(response, expected):
    assert extract_number(response).value == (None if expected == "-" else Decimal(expected))


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("The step from 10s to 25s in Video 1 is shown from 40s to 58s in Video 2.", "40-58"),
        ("The step between 10s and 25s is a stir.", "-"),
        ("10,25", "10-25"),
    ],
)
def test_times_echoed_from_the_question_are_no_answer(response, expected):
    assert (
        written(extract_windows(response, "Which step is like that between 10s and 25s?").value) == expected
    )


def test_the_question_says_which_number_is_the_answer():
    response = "The 2 dogs chase 4 balls 3 times."
    assert extract_number(response, "How many balls are there?").value == 4
    assert extract_number("The 2 dogs are asleep.", "How often do the 2 dogs bark?").value is None


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    ("response", "finish_reason", "method"),
    [
        (None, None, "empty"),
        ("ERROR: 504", None, "error"),
        ("Sorry, I can't see the video.", None, "refusal"),
        ("<think>The first clip", None, "unfinished"),
        ("Let me look. B has 2 boats, 3->1->2, from 4 to 9 s and", "length", "unfinished"),
        ("Boats float.", "stop", "none"),
    ],
)
def test_no_value_comes_with_its_reason(read, response, finish_reason, method):
    found = read(response, finish_reason=finish_reason)
    assert (found.value, found.method, found.span) == (None, method, None)


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("shape", ["{}", "Answer: {}", "[[{0}, {0}]]", "0.{}", "1e{}"])
def test_a_huge_run_of_digits_is_no_value(read, shape):
    assert read(shape.format("7" * 5000)).value is None


PIECES = [
    *(
        "1",
        "2",
        "3",
        "0:15",
        "1e9",
        "two",
        "十",
        "点",
        "万",
        "a dozen",
        "s",
        " min",
        "A",
        "BD",
        "black",
        "drain it",
    ),
    *("-", "->", ",", " ", "\n", ". ", "/", "[", "]", " to ", " and ", "Answer: ", "\\boxed{", "}", "İ", "Ⓥ"),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=20).map("".join))
def test_any_text_gives_a_value_with_its_place_or_neither(response):
    for read in READERS:
        found = read(response)
        assert (found.value is None) == (found.span is None)
        assert found.span is None or 0 <= found.span[0] < found.span[1] <= len(response)


@given(
    st.integers(2, 12).flatmap(lambda count: st.permutations(range(1, count + 1))),
    st.sampled_from([",", "->"]),
)
def test_a_written_order_reads_back(order, separator):
    assert extract_order(separator.join(map(str, order)), len(order)).value == tuple(order)


@given(st.sets(st.integers(0, 25), min_size=1), st.sampled_from([",", "", ", "]))
def test_a_written_set_reads_back(picks, separator):
    response = separator.join(chr(65 + at) for at in sorted(picks))
    assert extract_subset(response, [""] * 26).value == tuple(sorted(picks))


@given(
    st.lists(
        st.lists(st.decimals(0, 9999, places=2), min_size=2, max_size=2).map(sorted), min_size=1, max_size=25
    )
)
def test_written_windows_read_back(pairs):
    response = ",".join(f"{start}-{end}" for start, end in pairs)
    assert extract_windows(response).value == tuple(Window(*pair) for pair in pairs)


@given(st.decimals(-(10**9), 10**9, places=3))
def test_a_written_number_reads_back(number):
    assert extract_number(str(number)).value == extract_number(f"It is {number:,}.").value == number


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_invented_replies_give_the_windows_meant(shared):
    for row in lines(shared / "qvhighlights" / "results" / "invented_text.jsonl"):
        windows = extract_windows(row["response"]).value or ()
        assert [[each.start, each.end] for each in windows] == row["meant"], row["response"]


@pytest.mark.parametrize("shape", ["{}", "Answer: {}"])
def test_predicted_windows_are_read_as_written(shared, shape):
    for row in lines(shared / "qvhighlights" / "results" / "sample_val_preds.jsonl"):
        listed = row["pred_relevant_windows"]
        windows = extract_windows(shape.format(json.dumps(listed)), row["query"]).value
        assert [[float(each.start), float(each.end), each.confidence] for each in windows] == listed


def test_real_counts_are_read(shared):
    paths = (shared / "ovobench" / "results").glob("*/*REC*.json")
    rows = [row for path in paths for row in json.loads(path.read_bytes())["forward"] if row["task"] == "REC"]
    replies = ["".join(entry["response"]) for row in rows for entry in row["test_info"]]
    assert len(replies) == 1396
    assert [extract_number(reply).value for reply in replies] == [int(reply) for reply in replies]
