"""Give a model several tries: at one edit, for pass@k, or at a whole episode, as a control."""

from dataclasses import replace

from agentfix.repo.agent import RepoAgent, parse_call
from agentfix.repo.episodes import Episode
from agentfix.repo.tasks import RepoTask

__all__ = ["resample", "sample_edits"]

TEMPERATURE = 0.8  # higher than an agent's, so that the samples differ


def sample_edits(agent: RepoAgent, task: RepoTask, samples: int) -> list[bool]:
    """Play the first turn, and then sample the second many times. Does each sample fix the bug?"""
    first = replace(agent, caps=replace(agent.caps, turns=1)).run(task).trace
    request, results = agent.request(task.public_view(), first), []
    env = agent.environment(task)
    env.settings = set(env.settings) - {"test after edit"}  # the private tests judge each sample
    for seed in range(samples):
        env.reset()
        env.step(
            parse_call(agent.model.reply(replace(request, temperature=TEMPERATURE, seed=seed)))
        )
        results.append(bool(env.patch()) and task.verdict(env.patch(), env.seconds).passed)
    return results


def resample(agent: RepoAgent, task: RepoTask) -> Episode:
    """Start again with the next seed until the public tests pass, or the tokens are spent.

    The result is the last episode, with the steps of all of them.
    """
    caps, whole, seed = agent.caps, agent.run(task), agent.seed
    while whole.tokens < caps.tokens:
        if task.public_view().verdict(whole.patch, caps.run_seconds).passed:
            break
        seed, left = seed + 1, replace(caps, tokens=caps.tokens - whole.tokens)
        latest = replace(agent, seed=seed, caps=left).run(task)
        whole = replace(latest, trace=[*whole.trace, *latest.trace])
    return whole
