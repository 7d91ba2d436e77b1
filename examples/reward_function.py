"""A reward for reinforcement learning, in the shape that TRL's GRPOTrainer calls.

python examples/reward_function.py
"""

import multivideo_bench as mvb


def reward(completions, kind, choices, answer, accepted_answers, **other_columns):
    """1 for a right answer and 0 for a wrong one. None for an open answer that only a judge could grade."""
    rewards = []
    for index, completion in enumerate(completions):
        text = completion if isinstance(completion, str) else completion[-1]["content"]
        row = {
            "kind": kind[index],
            "choices": choices[index],
            "answer": answer[index],
            "accepted_answers": accepted_answers[index],
        }
        correct = mvb.grade(text, row).correct
        rewards.append(None if correct is None else float(correct))
    return rewards


if __name__ == "__main__":
    columns = mvb.load("demo").filter(lambda row: row["kind"] == "choice")[:3]
    completions = [f"<think>I compared them.</think> The answer is {columns['answer'][0]}.", "A or B", ""]
    print(reward(completions, **columns))
