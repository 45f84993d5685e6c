import random
import sys

import pytest

from agentfix.repo.tasks import POOLS, projects, repo_tasks
from benchmarks.repo_tasks import faults

PROJECTS = {name: project for pool in POOLS for name, project in projects(pool).items()}


def test_the_pools_stay_as_they_were_drawn():
    drawn = sorted(name for name, each in PROJECTS.items() if not each.bugs[0].easy)
    only_easy = PROJECTS.keys() - drawn  # these were written for the held-out pool
    assert projects("heldout").keys() == {*random.Random(0).sample(drawn, 9), *only_easy}
    sizes = [len(repo_tasks(pool, level)) for pool in POOLS for level in ("easy", "hard")]
    assert sizes == [45, 90, 44, 54]


def test_no_module_hides_one_of_pythons():
    modules = {path.removesuffix(".py") for each in PROJECTS.values() for path in each.files}
    assert modules.isdisjoint(sys.stdlib_module_names)


@pytest.mark.parametrize("name", random.Random(1).sample(sorted(PROJECTS), 8))
def test_a_bug_fails_and_its_project_passes(name):
    assert faults(PROJECTS[name], random.Random(name).choice(PROJECTS[name].bugs)) == []
