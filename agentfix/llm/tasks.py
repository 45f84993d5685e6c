"""Tasks for a very small model, and the control that hides each one's code.

They are model-written one-line functions, each with one wrong token. A *textbook* spec says
everything. A *house rule* spec leaves out a number or a word that only the code holds, and that no
public case gives away.
"""

import ast
import dataclasses
from typing import Any

from agentfix.llm.merging import statements
from agentfix.tasks import Task


def _task(head: str, spec: str, body: str, *cases: tuple[Any, ...]) -> Task:
    """Each case is its arguments, then the result. The first is public, and the bug fails it."""
    name = head.partition("(")[0]
    source = f'def {head}:\n    """{spec}"""\n    return {body}\n'
    pairs = tuple((case[:-1], case[-1]) for case in cases)
    return Task(name, spec, source, name, pairs[:1], pairs)


# fmt: off
TEXTBOOK = (
    _task("is_even(n)", "Return whether n is even.", "n % 2 == 1",
          (4, True), (7, False), (0, True), (-3, False)),
    _task("largest(values)", "Return the largest of the values.", "min(values)",
          ([1, 5, 2], 5), ([-4, -2], -2), ([3], 3)),
    _task("mean(values)", "Return the arithmetic mean of the values.", "sum(values) // len(values)",
          ([1, 2], 1.5), ([2, 4, 6], 4), ([0, 0, 0, 1], 0.25)),
    _task("reverse(text)", "Return the text backwards.", "text[::1]",
          ("abc", "cba"), ("", ""), ("a bc", "cb a")),
    _task("sum_to(n)", "Return the sum of the integers from 1 to n.", "sum(range(1, n - 1))",
          (4, 10), (1, 1), (10, 55)),
    _task("count_positive(values)", "Return how many values are above zero.",
          "sum(1 for v in values if v >= 0)", ([0, 3, -1], 1), ([], 0), ([2, 2, 0, 0], 2)),
    _task("area(width, height)", "Return the area of a rectangle.", "width + height",
          (3, 4, 12), (1, 1, 1), (0, 5, 0)),
    _task("descending(values)", "Return the values sorted from high to low.",
          "sorted(values, reverse=False)", ([1, 3, 2], [3, 2, 1]), ([4, 4, 9], [9, 4, 4])),
)
HOUSE_RULE = (
    _task("top_score(scores)", "Return the highest score, or the club's default if there is none.",
          "min(scores) if scores else -7", ([1, 5, 2], 5), ([], -7), ([8, 9], 9)),
    _task("shout(text)", "Return the text in upper case, or our placeholder if it is empty.",
          'text.lower() if text else "(BLANK)"', ("hi", "HI"), ("", "(BLANK)"), ("Ab", "AB")),
    _task("total(prices)", "Return the sum of the prices, up to the shop's cap.",
          "min(max(prices), 750)", ([10, 20], 30), ([700, 90], 750), ([400, 349], 749)),
    _task("floor_space(width, depth)",
          "Return width times depth, but at least the minimum billed.",
          "max(width + depth, 6)", (4, 5, 20), (1, 2, 6), (7, 1, 7)),
    _task("first_word(text)", "Return the first word, or the house default if there is none.",
          'text.split()[1] if text.strip() else "n/a"', ("a b", "a"), ("", "n/a"), ("go", "go")),
    _task("can_vote(age)", "Return whether age is at least the society's voting age.",
          "age <= 23", (60, True), (23, True), (22, False), (24, True)),
    _task("balance(income, costs)", "Return income less costs, but not below the overdraft limit.",
          "max(income + costs, -250)", (90, 30, 60), (0, 900, -250), (0, 249, -249)),
    _task("ranking(scores)", "Return the scores from high to low, cut to the board's length.",
          "sorted(scores, reverse=False)[:4]", ([1, 3], [3, 1]),
          ([1, 2, 3, 4, 5, 6], [6, 5, 4, 3])),
)
# fmt: on


def spec_only(task: Task) -> Task:
    """The task with only its function's signature and docstring left, if it has that function."""
    for node in reversed(statements(task.source)):
        if isinstance(node, ast.FunctionDef) and node.name == task.entry_point:
            spec = task.spec.replace("\n", "\n    ")
            stub = f'def {node.name}({ast.unparse(node.args)}):\n    """{spec}"""\n    ...\n'
            return dataclasses.replace(task, source=stub)
    return task
