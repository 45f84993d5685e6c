"""`autograder init`: make a course, or add the kit to one. Nothing that is there is replaced."""

import re
import secrets
from collections.abc import Sequence
from pathlib import Path

import nbformat
from tzlocal import get_localzone_name

from agentfix import lessons
from agentfix.errors import InputError
from agentfix.saving import write_atomically
from autograder.course import access
from autograder.course.course import CONFIG, JSON_CONFIG, PRIVATE, Course
from autograder.course.receipts import EARLIER

FORMAT = 1  # of the course folder
NEW_COURSE = """\
from pathlib import Path

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = {name!r}

# Only those who can enter the course reach this exchange. For students on this machine, run
# `autograder init . --exchange FOLDER`.
c.Exchange.root = str(Path(__file__).resolve().parent / "exchange")
"""
SHARED = """
# The group that owns this folder teaches the course.
c.CourseDirectory.groupshared = True
"""
EXCHANGE = """
# Students fetch and submit through this folder.
c.Exchange.root = {root!r}
"""
KIT = """
# agentfix: grade with its confined engine. Its limits are `c.Grader` settings.
from autograder.course.config import configure  # noqa: E402

c = get_config()  # noqa: F821
c.Grader.timezone = {timezone!r}
# c.Grader.unconfined = True  # on a Mac or Windows: run students' code with all your rights
configure(c, __file__)
"""
IGNORED = (
    f"{PRIVATE}/",
    "gradebook.db",
    "submitted/",
    "autograded/",
    "feedback/",
    "exchange/",
    "*-report.html",
    "/*.csv",  # rosters, sheets of marks and downloads, where the docs' commands put them
    "/*.zip",
)


def create(
    folder: Path, chosen: Sequence[str] = (), group: str | None = None, exchange: Path | None = None
) -> list[str]:
    """Returns the names of the lessons that were added. `chosen` holds numbers or names.

    A new course is closed to all but its owner and `group`. One that exists keeps its modes, unless
    a group is named.
    """
    solutions = [lessons.find(wanted) for wanted in chosen] or lessons.solutions()
    staff = None if group is None else access.group_id(group)
    if exchange and exchange.resolve().is_relative_to(folder.resolve()):
        raise InputError("students cannot enter the course, so name an exchange outside it")
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / CONFIG
    if staff is not None or not config.exists():
        access.close(folder, staff)
    _make_secret(folder / PRIVATE)
    if not config.exists():
        name = re.sub(r"[^\w.-]+", "-", folder.resolve().name).strip("-") or "course"
        write_atomically(config, NEW_COURSE.format(name=name).encode())
        if staff is None and not exchange:
            (folder / "exchange").mkdir(exist_ok=True)
    if b"autograder.course.config" not in config.read_bytes():
        _append(config, KIT.format(timezone=get_localzone_name() or "UTC"))
    ignore = folder / ".gitignore"
    listed = ignore.read_bytes().split() if ignore.exists() else []
    _append(ignore, "".join(f"{line}\n" for line in IGNORED if line.encode() not in listed))

    course = Course.open(folder)
    if staff is not None and not course.directory.groupshared:
        _append(config, SHARED)
        course = Course.open(folder)
    added = []
    for solution in solutions:
        source = course.folder("source", ".", solution.stem)
        if not any(source.glob("*.ipynb")):
            lesson = lessons.with_references(
                nbformat.writes(for_a_class(solution)).encode(), source
            )
            write_atomically(source / solution.name, lesson)
            added.append(solution.stem)
    course.gradebook().close()
    if staff is not None:
        _share(course, staff)
        if not exchange and course.exchange and course.exchange.is_relative_to(course.root):
            exchange = Path(f"{course.root}-exchange")
    elif course.directory.groupshared and (folder / PRIVATE).stat().st_mode & 0o070 == 0:
        (folder / PRIVATE).chmod(0o2770)  # the instructor set up the sharing
        (folder / PRIVATE / "secret").chmod(0o640)
    if exchange:
        _use_exchange(course, exchange.resolve())
    return added


def _share(course: Course, group: int) -> None:
    steps = ("source", "release", "solution", "submitted", "autograded", "feedback")
    names = (CONFIG, JSON_CONFIG, PRIVATE, EARLIER, ".gitignore", "exercises", "gradebook.db")
    # SQLite gives its journal the gradebook's mode, and the folder gives it the group.
    access.share([course.folder(step, ".", ".") for step in steps], group)
    access.share([course.root / name for name in names], group)


def _use_exchange(course: Course, root: Path) -> None:
    if not course.directory.course_id:
        raise InputError(f"an exchange needs c.CourseDirectory.course_id in {CONFIG}")
    group = course.root.stat().st_gid if course.directory.groupshared else None
    try:
        access.make_exchange(root, course.directory.course_id, group)
    except PermissionError:
        raise InputError(
            f"you may not make the exchange {root}; run this again with --exchange FOLDER"
        ) from None
    if course.exchange != root:
        _append(course.root / CONFIG, EXCHANGE.format(root=str(root)))


def _make_secret(private: Path) -> None:
    private.mkdir(mode=0o700, exist_ok=True)
    write_atomically(private / ".gitignore", b"*\n")
    if not (private / "secret").exists():
        write_atomically(private / "format", b"%d\n" % FORMAT)
        write_atomically(private / "secret", secrets.token_hex(32).encode(), 0o600)


def _append(path: Path, text: str) -> None:
    if text:
        old = path.read_bytes() if path.exists() else b""
        write_atomically(path, old + b"\n" * (old[-1:] not in b"\n") + text.encode())


def for_a_class(solution: Path) -> nbformat.NotebookNode:
    """The lesson without the model answers to its written questions."""
    notebook = nbformat.read(solution, 4)
    notebook.cells = [c for c in notebook.cells if "model-answer" not in c.metadata.get("tags", [])]
    return notebook
