"""The peer of the repository agent: mini-swe-agent, on the same model and tasks, in our sandbox.

pip install mini-swe-agent
python -m benchmarks.peer_agent FILE.jsonl --model NAME --limit 20

It has its own `default.yaml`, the configuration for models without native tool calls, and our
temperature and limits on turns and replies. It has no cap on tokens. Its patch is judged even if it
never submits. FILE gets a line for each task, with every message. Run it again to resume.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import yaml
from cyclopts import App
lazy import minisweagent
lazy from minisweagent.agents.default import DefaultAgent
lazy from minisweagent.environments.local import LocalEnvironment
lazy from minisweagent.models.litellm_textbased_model import LitellmTextbasedModel

from agentfix.cli.running import run
from agentfix.repo.env import Call, RepoEnv
from agentfix.repo.recordings import CAPS, REPLY_TOKENS, shuffled_tasks
from agentfix.repo.tasks import RepoTask
from agentfix.sandbox.judge import require_confinement

app = App(name="peer_agent", help=__doc__)


def play(task: RepoTask, model: str) -> dict[str, Any]:
    """One episode of the peer."""
    env = RepoEnv(task, seconds=CAPS.run_seconds)

    class Sandboxed(LocalEnvironment):
        def execute(self, action: dict[str, str]) -> dict[str, Any]:
            seen = env.step(Call("shell", {"command": action["command"]}))[0]
            output = {"output": seen["output"], "returncode": seen["exit_code"]}
            self._check_finished(output)
            return output | {"exception_info": ""}

    config = yaml.safe_load((minisweagent.package_dir / "config" / "default.yaml").read_text())
    config["model"]["model_kwargs"] |= {"temperature": 0.3, "seed": 0, "max_tokens": REPLY_TOKENS}
    config["model"] |= {"cost_tracking": "ignore_errors", "context_window": 8192}
    chat = LitellmTextbasedModel(model_name=f"openai/{model}", **config["model"])
    agent = DefaultAgent(chat, Sandboxed(), **config["agent"] | {"step_limit": CAPS.turns})
    ending = agent.run(task.spec)["exit_status"]
    responses = filter(None, (each.get("extra", {}).get("response") for each in agent.messages))
    return {
        "task": task.id,
        "fixed": task.verdict(env.patch(), CAPS.run_seconds).passed,
        "ending": ending,
        "tokens": sum(each["usage"]["total_tokens"] for each in responses),
        "version": minisweagent.__version__,
        "messages": [[each["role"], each["content"]] for each in agent.messages[2:]],
    }


@app.default
def main(file: Path, *, model: str, limit: int = 20, jobs: int = 1) -> None:
    """`limit` takes the first easy held-out tasks, in the recorder's order."""
    require_confinement("a model's code", unconfined=False)
    os.environ |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_SILENT_STARTUP": "1"}
    os.environ.setdefault("OPENAI_API_KEY", "none")
    file.touch()
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    done = {row["task"] for row in rows}
    tasks = [task for task in shuffled_tasks("heldout", "easy")[:limit] if task.id not in done]
    with ThreadPoolExecutor(jobs) as threads, file.open("a") as lines:
        for row in threads.map(lambda task: play(task, model), tasks):
            print(json.dumps(row), file=lines, flush=True)
            rows.append(row)
    fixed, spent = (sum(row[name] for row in rows) for name in ("fixed", "tokens"))
    print(f"Fixed {fixed} of {len(rows)}, with {spent:,} tokens.")


if __name__ == "__main__":
    run(app)
