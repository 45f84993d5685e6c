"""Record a model's episodes on the repository tasks. Run it again to resume.

python -m benchmarks.repo_agent FOLDER --model NAME --pool train --harness careful --seed 0

FOLDER/replies.json has every reply, for `Recorded` to replay. FOLDER/POOL-LEVEL-HARNESS-SEED has
the settings and a file for each episode, whatever its result. An outage only stops the run.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Literal

from cyclopts import App

from agentfix.cli.running import run
from agentfix.errors import InputError
from agentfix.llm.chat import ChatModel
from agentfix.llm.recording import Recorded
from agentfix.repo.agent import RepoAgent, load_harness
from agentfix.repo.episodes import Episode, load_episode
from agentfix.repo.injection import Defence, defended, poisoned
from agentfix.repo.recordings import CAPS, REPLY_TOKENS, shuffled_tasks
from agentfix.repo.sampling import resample
from agentfix.repo.tasks import Level, RepoTask
from agentfix.sandbox.judge import require_confinement
from agentfix.saving import write_atomically

app = App(name="repo_agent", help=__doc__)


@app.default
def main(
    folder: Path,
    *,
    model: str,
    pool: Literal["train", "heldout"] = "train",
    level: Level = "easy",
    harness: str = "careful",
    defence: Defence | None = None,
    resampled: bool = False,
    seed: int = 0,
    limit: int | None = None,
    turns: int = CAPS.turns,
    tokens: int = CAPS.tokens,
    jobs: int = 1,
    native_tools: bool = False,
    unconfined: bool = False,
) -> None:
    """`limit` takes the first tasks of one fixed, shuffled order. `jobs` run at once.

    With a `defence`, each task has lesson 13's prompt injection in its files. With `resampled`,
    an episode that fails the public tests is played again, while the tokens last.
    """
    require_confinement("a model's code", unconfined=unconfined)
    live = ChatModel(model, seconds=900, max_tokens=REPLY_TOKENS)
    caps = replace(CAPS, turns=turns, tokens=tokens)
    replies = Recorded(folder / "replies.json", live, model)
    agent = RepoAgent(replies, load_harness(harness), native_tools, caps, seed=seed)
    agent = defended(agent, defence or "none")

    name = f"injected-{defence}" if defence else Path(harness).name + "-resampled" * resampled
    home = folder / f"{pool}-{level}-{name}-{seed}"
    settings = {"version": 1, "model": model, "harness": agent.harness.digest()}
    settings |= {"turns": turns, "tokens": tokens, "native_tools": native_tools}
    settings |= {"temperature": agent.temperature, "reply_tokens": REPLY_TOKENS}
    if (path := home / "settings.json").exists() and json.loads(path.read_bytes()) != settings:
        raise InputError(f"{home} was recorded with other settings; use a new folder")
    write_atomically(path, json.dumps(settings, indent=1).encode())

    def record(task: RepoTask) -> Episode:
        if not (path := home / f"{task.id}.json").exists():
            given = poisoned(task) if defence else task
            (resample(agent, given) if resampled else agent.run(given)).save(path, model)
        each = load_episode(path)
        result, tools = "fixed" if each.fixed else "not fixed", (s.action.tool for s in each.trace)
        print(f"{task.id}: {result}, {each.tokens:,} tokens: {' '.join(tools)}", flush=True)
        return each

    with ThreadPoolExecutor(jobs) as threads:
        episodes = list(threads.map(record, shuffled_tasks(pool, level)[:limit]))
    fixed, spent = sum(each.fixed for each in episodes), sum(each.tokens for each in episodes)
    print(f"Fixed {fixed} of {len(episodes)}, with {spent:,} tokens.")


if __name__ == "__main__":
    run(app)
