import pytest

from multivideo_bench.extraction import final_answer, normalise


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("a copper pan", "a copper pan"),
        ("\\boxed{6} at first, but \\boxed{8}", "8"),
        ("So $\\boxed{\\frac{1}{2}}$.", "\\frac{1}{2}"),
        ("\\boxed{\\text{the referee}}", "the referee"),
        ("Answer: \\boxed{8}. That answer is safe.", "8"),
        ("<think>a pot?</think><answer> a pan </answer>", "a pan"),
        ("<answer>The answer is \\boxed{8}</answer>", "8"),
        ("<answer>Answer: 8</answer>", "8"),
        ("<|begin_of_box|>a pan<|end_of_box|>", "a pan"),
        ('```json\n{"why": "it shines", "answer": "a pan, dented"}\n```', "a pan, dented"),
        ('{"answer": 8}', "8"),
        ("It shines.\n**Answer:** a pan\nHope that helps.", "a pan"),
        ("**Final answer: a pan**", "a pan"),
        ("### Answer\n**a pan**", "a pan"),
        ("The answer is 1.5 litres. It says so.", "1.5 litres"),
        ("Answer: Dr. Okafor and her son", "Dr. Okafor and her son"),
        ("Answer: a pot. No, the answer is a pan", "a pan"),
        ("答案：平底锅", "平底锅"),
        ("Maybe a pot.</think>\na pan<|im_end|>", "a pan"),
        ("<think>It must be \\boxed{8}</think>", "8"),
    ],
)
def test_the_final_answer_is_found_with_its_place(response, expected):
    text, span = final_answer(response)
    assert text == response[slice(*span)] == expected


@pytest.mark.parametrize(
    "response",
    [
        "",
        " ",
        "ERROR: 500",
        "\\boxed{}",
        "Answer:",
        '{"answer": null}',
        "<think>\\boxed{8}, unless the",
        "<think>a pan",
    ],
)
def test_there_is_no_final_answer(response):
    assert final_answer(response) is None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("A Copper  Pan.", "copper pan"),
        ("the man in a hat", "Man in the hat!"),
        ("ＰＡＮ", "pan"),
        ("**pan**", '"pan"'),
        ("$\\text{pan}$", "(pan)"),
        ("\\boxed{8}", "Eight."),
        ("twenty-one cups", "21 cups"),
        ("−3", "-3"),
        ("50\\%", "50 %"),
        ("the cook’s pan", "cook's pan"),
        ("平底锅。", "平底锅"),
    ],
)
def test_spellings_of_one_answer_are_equal(one, other):
    assert normalise(one) == normalise(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1.5", "15"),
        (".5", "5"),
        ("-3", "3"),
        ("- 3", "3"),
        ("> 3", "3"),
        ("A", ""),
        ("the", ""),
        ("?", ""),
        ("vitamin A", "vitamin"),
        ("A and B", "and B"),
        ("2²", "22"),
        ("2*3", "2 3"),
        ("1:30", "130"),
        ("(1, 2)", "[1, 2]"),
        ("C++", "C"),
        ("50%", "50"),
        ("someone", "some1"),
        ("not red", "red"),
    ],
)
def test_different_answers_stay_different(one, other):
    assert normalise(one) != normalise(other)
