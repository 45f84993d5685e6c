"""Record the replies that lessons 6 and 13 use outside whole episodes. Run it again to resume.

python -m benchmarks.repo_samples --model NAME

They are lesson 6's samples for pass@k, and lesson 13's summaries of old turns.
"""

import functools
from concurrent.futures import ThreadPoolExecutor

from cyclopts import App

from agentfix.cli.running import run
from agentfix.llm.chat import ChatModel
from agentfix.llm.recording import Recorded
from agentfix.repo import recordings
from agentfix.repo.agent import RepoAgent, load_harness
from agentfix.repo.context import compact_history, summary
from agentfix.repo.sampling import sample_edits
from agentfix.sandbox.judge import require_confinement

TASKS, SAMPLES, BUDGET = 4, 6, 1500  # as in the lessons

app = App(name="repo_samples", help=__doc__)


@app.default
def main(*, model: str, jobs: int = 1) -> None:
    """`jobs` calls run at once."""
    require_confinement("a model's code", unconfined=False)
    live = ChatModel(model, seconds=900, max_tokens=recordings.REPLY_TOKENS)
    sampler = Recorded(recordings.LESSON_6 / "replies.json", live, model)
    agent = RepoAgent(sampler, load_harness("careful"), caps=recordings.CAPS)
    writer = Recorded(recordings.LESSON_13 / "replies.json", live, model)
    summarise = functools.partial(summary, writer)
    tasks = recordings.shuffled_tasks("train", "easy")[:TASKS]
    with ThreadPoolExecutor(jobs) as threads:
        samples = threads.map(lambda task: sum(sample_edits(agent, task, SAMPLES)), tasks)
        histories = recordings.long_histories()
        compacted = threads.map(lambda each: compact_history(each, BUDGET, summarise), histories)
        print(f"Right samples: {list(samples)}. Histories summarised: {len(list(compacted))}.")


if __name__ == "__main__":
    run(app)
