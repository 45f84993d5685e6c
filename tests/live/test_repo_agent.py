import os
import subprocess
import sys

import pytest

from agentfix.repo.tasks import repo_tasks
from tests.repo.kit import write_out

pytestmark = pytest.mark.live
EASY = ("bank-7", "bank-8", "playlist-7")  # easy training tasks


@pytest.mark.skipif(
    not os.environ.get("OPENAI_BASE_URL"),
    reason="needs a model of 3B weights or more at OPENAI_BASE_URL: see docs/language-models.md",
)
def test_a_real_model_repairs_a_repository(served, tmp_path):
    tasks = {task.id: task for task in repo_tasks("train")}
    for task in map(tasks.get, EASY):
        folder = write_out(task.files, tmp_path / task.id)
        command = ["agentfix", "repair", folder, "--issue", task.spec, "--model", served, "--write"]
        options = ["--max-calls", "8", "--trace", tmp_path / f"{task.id}.json"]
        if subprocess.run([*command, *options], stdout=sys.stderr).returncode == 0:
            written = {name: (folder / name).read_bytes() for name in task.files}
            if task.verdict(written, seconds=10).passed:  # by tests that the command never had
                return
    pytest.fail(f"the model repaired none of {EASY}")
