"""What the question and the finish reason add to a reading."""

import pytest

from multivideo_bench.extraction import extract_choice, extract_truth

CHOICES = ["White", "Black", "Black and gold", "Orange"]
HULL = "What colour is the hull of the boat?"
MOORED = "Is the boat moored at the pier?"
REASONS = "".join(
    f" This shows once the {other} has passed, when the sun falls on it and the {other} is far away."
    for other in ("ferry", "barge", "tug", "canoe")
)


@pytest.mark.parametrize(
    ("response", "value"),
    [
        ("The boat is moored at the pier.", True),
        ("In the video, the boat is not moored at the pier.", False),
        ("The boat isn't moored at the pier, because it drifts.", False),
        ("It is unclear whether the boat is moored at the pier.", None),
        ("The boat is near a buoy.", None),
    ],
)
def test_restating_the_question_gives_a_yes_or_a_no(response, value):
    assert extract_truth(response, MOORED).value is value
    assert extract_choice(response, ["Yes", "No"], MOORED).letter == {True: "A", False: "B"}.get(value)
    assert extract_truth(response).value is None


@pytest.mark.parametrize(
    ("question", "response", "letter"),
    [
        (HULL, "The boat sails by with a black hull.", "B"),
        (HULL, "A gull flies over the black rocks.", None),
        (HULL, f"The boat comes in with an orange hull.{REASONS}", "D"),
        (HULL, f"A gull comes in with an orange beak.{REASONS}", None),
        ("What colour is the sail of the white boat?", "The white boat has an orange sail.", "D"),
        ("Which is best?\nPlan A: White\nPlan B: Black", "I would go with Plan B", "B"),
    ],
)
def test_the_question_tells_an_answer_from_an_aside(question, response, letter):
    assert extract_choice(response, CHOICES, question).letter == letter


def test_a_question_that_is_only_restated_is_no_follow_up():
    response = f"Let me look.{REASONS}\nQuestion: {HULL}\nAnswer: D"
    assert extract_choice(response, CHOICES, HULL).letter == "D"
    assert extract_choice(response, CHOICES, "How many sails are set?").letter is None


@pytest.mark.parametrize("reason", ["length", "MAX_TOKENS", "cell_limit"])
def test_a_reply_that_was_cut_off_needs_a_stated_answer(reason):
    working = "The ferry passes first. Behind it, one boat is black."
    assert extract_choice(working, CHOICES, finish_reason="stop").letter == "B"
    assert extract_choice(working, CHOICES, finish_reason=reason).method == "unfinished"
    assert extract_choice(f"Answer: D. {working}", CHOICES, finish_reason=reason).letter == "D"


@pytest.mark.parametrize("shape", ["{}. {}", "({}) {}", "{}: {}"])
def test_options_may_carry_their_own_letters(shape):
    choices = [shape.format(*pair) for pair in zip("ABCD", CHOICES, strict=True)]
    assert extract_choice("The hull is orange.", choices).letter == "D"


@pytest.mark.parametrize(
    ("response", "letter"),
    [
        ("The man is carrying the ladder to the garage.", "A"),
        ("In the video, he is fixing a broken rung of the ladder, as he has a hammer.", "C"),
        ("The man is not carrying the ladder to the garage.", None),
        ("It is unclear whether he is carrying the ladder to the garage.", None),
        ("The man stands in front of the garage.", None),
        ("The man is carrying the ladder to the garage. Later he looks at a broken rung.", None),
        ("Is he carrying the ladder to the garage?", None),
    ],
)
def test_a_short_reply_may_put_an_option_in_its_own_words(response, letter):
    choices = ["Carrying it to the garage", "Climbing onto the roof", "Repairing a broken rung"]
    assert extract_choice(response, choices, "What is the man doing with the ladder?").letter == letter


@pytest.mark.parametrize("response", ["The segment goes from A to D.", "Therefore, the point we need is D."])
def test_a_point_of_the_questions_figure_is_no_letter(response):
    question = "In triangle ABC, D is the midpoint of BC. How long is AD?"
    assert extract_choice(response, ["12", "15", "18", "24"], question).letter is None
    assert extract_choice("The answer is D.", ["12", "15", "18", "24"], question).letter == "D"
