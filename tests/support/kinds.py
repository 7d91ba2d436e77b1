"""One row of each kind with a fixed notation, and responses whose credit was worked out by hand."""

from tests.support.asking import COLOURS, question

ROWS = [
    question(0, kind="subset", answer="A,C", task="subset"),
    question(1, kind="order", choices=COLOURS[:3], answer="2,3,1", task="order"),
    question(2, kind="interval", choices=[], answer="1-3", task="interval"),
    question(3, kind="number", choices=[], answer="3", task="number"),
]
RIGHT = ["The answer is C and A.", "2 -> 3 -> 1", "From 1 to 3 seconds.", "I count three."]
# The window covers one second of the gold's two.
ASTRAY = ["A", "3, 2, 1", "It runs from 1 to 2 seconds.", "4"]
ASTRAY_CREDITS = [0, 0, 0.5, 0]
# One of 15 subsets, and one of 6 orders.
CHANCE = 100 * (1 / 15 + 1 / 6) / 4
