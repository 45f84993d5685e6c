import pytest

from agentfix import verify
from agentfix.llm.tasks import HOUSE_RULE, TEXTBOOK, spec_only

MENDS = {
    "n % 2 == 1": "n % 2 == 0", "min(values": "max(values", "//": "/", "::1": "::-1",
    "n - 1": "n + 1", ">= 0": "> 0", "width +": "width *", "False": "True",
    "min(scores": "max(scores", "lower": "upper", "max(prices": "sum(prices", "[1]": "[0]",
    "<=": ">=", "income +": "income -",
}  # fmt: skip


@pytest.mark.parametrize("task", TEXTBOOK + HOUSE_RULE, ids=lambda task: task.id)
def test_each_bug_fails_its_public_case_and_one_token_mends_it(task):
    assert not verify(task.source, task.entry_point, task.public).passed
    old = next(old for old in MENDS if old in task.source)
    assert verify(task.source.replace(old, MENDS[old]), task.entry_point, task.private).passed


def test_the_control_has_no_body():
    for task in TEXTBOOK + HOUSE_RULE:
        assert spec_only(task).source.split('"""')[2].strip() == "..."
