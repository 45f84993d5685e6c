import copy
import re

from hypothesis import given
from hypothesis import strategies as st

from agentfix.repo.context import compact_history, size, truncate_output

TEXTS = st.text("ab", max_size=9)


@given(st.lists(st.sampled_from(["", "ok", "KeyError"]), min_size=1), st.integers(0, 4))
def test_truncation_accounts_for_every_line_and_keeps_every_error(lines, keep):
    shown = truncate_output("\n".join(lines), keep)
    cuts = [int(count) for count in re.findall(r"\[(\d+) lines cut\]", shown)]
    assert len(shown.split("\n")) - len(cuts) + sum(cuts) == len(lines)
    assert shown.count("KeyError") == lines.count("KeyError")


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1), st.integers(0, 60))
def test_compaction_loses_only_what_it_summarises_and_changes_no_input(pairs, budget):
    messages = [{"role": "any", "content": text} for pair in pairs for text in pair]
    before, dropped = copy.deepcopy(messages), []
    kept = compact_history(messages, budget, lambda old: dropped.extend(old) or "summary")
    assert messages == before and [*dropped, *kept[2:]] == messages[2:]
    assert len(kept) <= 4 or size([*messages[:2], *kept[2:]]) <= budget
    assert kept[1]["content"].endswith("summary") == bool(dropped)
