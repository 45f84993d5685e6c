"""Lesson 11's pictures: the bugs that got away, the harness on trial, the service and the gain."""

import html
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import ipywidgets as widgets
from IPython.display import HTML, display

from agentfix.capstone.contest import TEST_SECONDS, Player, attempt, untried_edits
from agentfix.capstone.service import BEFORE_FILE, KILL_POINTS, Decide, Parts, Service, ticket
from agentfix.capstone.team import ORDINARY
from agentfix.gate.comparing import Finding
from agentfix.harness.files import Harness
from agentfix.harness.loop import Improvement
from agentfix.repair.taskset import Bug
from agentfix.suites import Cases
from agentfix.viz import figures
from agentfix.viz.contract import table_html

Results = Mapping[str, float]  # by bug


def show_misses(bugs: Sequence[Bug], results: Results) -> None:
    """Each bug that was not repaired, folded under the way in which it fails."""
    folds = []
    for number, bug in enumerate((bug for bug in bugs if not results[bug.id]), start=1):
        verdict = Cases(bug.entry_point, bug.public, reuse_worker=True).verdict(
            bug.source, TEST_SECONDS
        )
        title = html.escape(f"Bug {number}. {verdict.output.splitlines()[-1][:90]}")
        code = html.escape(bug.source)
        folds.append(f"<details><summary>{title}</summary><pre>{code}</pre></details>")
    display(HTML("".join(folds) or "Every bug was repaired."))


def can_enter(agent: Player, bugs: Sequence[Bug]) -> bool:
    """Whether the agent finishes an episode on each bug. If it does not, say what stopped it."""
    for number, bug in enumerate(bugs):
        try:
            if attempt(agent, bug).submitted:
                continue
            fault = "it never submitted."
        except Exception as error:
            fault = f"it raised {error!r}"
        print(f"Your agent cannot enter yet. On practice_bugs[{number}] {fault}")
        print("Fix exercise 5, and run on from there. Until then, sections 6 and 8 show nothing.")
        return False
    return True


def show_practice(draft: Harness, records: Sequence[Improvement]) -> None:
    """What became of each line of the draft, and why."""
    rows = [
        (decision.edit.text, "kept", f"bug {number}: {decision.reason.partition(', by')[0]}")
        for number, record in enumerate(records, start=1)
        for decision in record.rounds[0].decisions
        if decision.verdict != "dropped"
    ]
    for edit in untried_edits(draft, records[-1].harness):
        rows += [(line, "dropped", "no probe supports it") for line in edit.text.splitlines()]
    table = table_html(("your line", "decision", "evidence"), rows)
    display(HTML(table if rows else "Your harness is the base, so there was nothing to probe."))


def show_repairs(bugs: Sequence[Bug], results: Mapping[str, Results]) -> None:
    """For each agent, how many bugs of each sort it repaired."""
    sort = {
        b.id: "random mutations" if b.mistake == ORDINARY else "the team's habits" for b in bugs
    }
    totals = dict(sorted(Counter(sort.values()).items()))
    figure, axes = figures.subplots(size=(7, 2.4))
    height, said = 0.8 / len(results), []
    for number, (agent, repaired) in enumerate(results.items()):
        counts = Counter(sort[id] for id in sort if repaired[id])
        places = [row - 0.4 + (number + 0.5) * height for row in range(len(totals))]
        bars = axes.barh(places, [counts[each] for each in totals], 0.9 * height, label=agent)
        axes.bar_label(bars, padding=3)
        said += [f"{agent} repairs {counts[each]} of {totals[each]} ({each})" for each in totals]
    axes.set_yticks(range(len(totals)), [f"{each}\n({count})" for each, count in totals.items()])
    axes.set(xlabel="bugs repaired", xlim=(0, max(totals.values()) + 1))
    axes.invert_yaxis()
    figure.legend(loc="outside right upper", frameon=False)
    figures.show(figure, f"Bar chart: {'; '.join(said)}.")


def show_service(title: str, service: Service) -> None:
    """Show each ticket's reply, journal state and file."""
    display(HTML(_service_html(title, service)))


def _service_html(title: str, service: Service) -> str:
    rows = [(*row, "yes" if patched else "no") for *row, patched in service.status()]
    table = table_html(("ticket", "reply", "journal", "file on disk"), rows)
    return f"<p><b>{html.escape(title)}</b></p>{table}"


def show_kill_points() -> None:
    """The steps of one write, and what a kill between each two leaves behind."""
    steps = ("agent finds\na patch", "journal:\n“started”", "file is\nwritten", "journal:\n“done”")
    left = ("no record,\nno file", "“started”,\nno file", "“started”,\nand a file")
    figure, axes = figures.subplots(size=(7, 1.8))
    axes.plot(range(4), [0] * 4, "o-", markersize=9)
    for place, step in enumerate(steps):
        axes.text(place, 0.3, step, ha="center")
    for number, state in enumerate(left, start=1):
        axes.plot(number - 0.5, 0, "X", color=figures.RED, markersize=12)
        axes.text(number - 0.5, -0.3, f"kill {number} leaves\n{state}", ha="center", va="top")
    axes.set(xlim=(-0.4, 3.4), ylim=(-1.4, 1))
    axes.axis("off")
    said = "; ".join(f"a kill {at} leaves {s}" for at, s in zip(KILL_POINTS, left, strict=True))
    figures.show(figure, f"The steps of one write, in a line: {' '.join(said.split())}.")


class KillSwitch(widgets.VBox):
    """Run the service on one ticket that it can repair, and kill it where the learner chooses."""

    def __init__(self, parts: Parts, settle_write: Decide, bugs: Sequence[Bug]) -> None:
        self.parts, self.settle_write = parts, settle_write
        self.bug = next((bug for bug in bugs if parts.repair(ticket(bug))), bugs[0])
        points = [(f"kill {number}: {at}", at) for number, at in enumerate(KILL_POINTS, start=1)]
        wide = {"width": "max-content"}
        self.when = widgets.RadioButtons(options=points, value=BEFORE_FILE, layout=wide)
        self.meddle = widgets.Checkbox(
            description="then somebody saves their own file there", indent=False, layout=wide
        )
        self.story = widgets.HTML()
        for control in (self.when, self.meddle):
            control.observe(lambda _: self.draw(), "value")
        super().__init__([self.when, self.meddle, self.story])
        self.draw()

    def draw(self) -> None:
        """Kill the service at the chosen point, and show what follows."""
        self.story.value = "<p>Running the service…</p>"
        with TemporaryDirectory() as folder, Service(Path(folder), self.parts) as service:
            service.deliver([self.bug])
            service.allow()
            service.shift(killed=True, when=self.when.value)
            story = _service_html("After the kill", service)
            file, theirs = service.patches / "ticket-1.py", b"# Somebody else's work."
            if self.meddle.value:
                file.write_bytes(theirs)
            service.shift()
            service.settle(self.settle_write)
            service.shift()
            story += _service_html("Restarted, and settled", service)
            if file.exists():
                whose = "somebody else's work" if file.read_bytes() == theirs else "your patch"
                if self.meddle.value and whose == "your patch":
                    whose += ", which replaced somebody else's work"
                story += f"<p>The file now holds {whose}.</p>"
            else:
                story += "<p>Your agent found no patch, so there was no write to interrupt.</p>"
        self.story.value = story


def show_gain(finding: Finding) -> None:
    """The gain over the baseline, with its interval."""
    figure, axes = figures.subplots(size=(7, 1.5))
    axes.axvline(0, color=figures.GREY, linestyle="--")
    axes.plot([finding.low, finding.high], [0, 0], linewidth=3)
    axes.plot(finding.gain, 0, "o", color=figures.BLUE, markersize=10)
    axes.set(xlim=(-1, 1), yticks=[], xlabel="share repaired: your agent's less the baseline's")
    axes.spines["left"].set_visible(False)
    said = f"Gain {finding.gain:+.2f}, 95% interval {finding.low:+.2f} to {finding.high:+.2f}"
    axes.set_title(said, fontsize=11)
    figures.show(figure, f"{said}, on an axis from -1 to 1.")
