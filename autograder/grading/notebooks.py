"""Read a notebook from anybody, keeping only what grading needs, and write the graded one."""

import functools
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentfix.errors import InputError

MAX_CELLS = 2000
MAX_CHARACTERS = 2_000_000  # of all the cells' sources, without their pictures
MAX_ATTACHMENT = 30_000_000
PASTED = re.compile(
    r"data:(image/(?:png|jpeg|gif));base64,([A-Za-z0-9+/=]+)"
)  # a picture in Markdown

Json = dict[str, Any]


class NotGraded(InputError):
    """There is no mark to give, which is not the same as a mark of zero."""


@dataclass(frozen=True)
class Cell:
    kind: str  # code, markdown or raw
    source: str
    id: str = ""
    nbgrader: Json = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    attachments: Json = field(default_factory=dict)

    @functools.cached_property
    def grade_id(self) -> str:
        return str(self.nbgrader.get("grade_id", ""))

    @property
    def is_answer(self) -> bool:
        return bool(self.nbgrader.get("solution"))

    @property
    def is_test(self) -> bool:
        return bool(self.nbgrader.get("grade")) and not self.is_answer and self.kind == "code"

    @property
    def points(self) -> float | None:
        counts = self.nbgrader.get("grade") or self.nbgrader.get("task")
        return float(self.nbgrader.get("points", 0)) if counts else None


@dataclass(frozen=True)
class Notebook:
    cells: tuple[Cell, ...]
    metadata: Json

    @property
    def stamp(self) -> Json:
        """What the kit recorded in the notebook: its lesson, format and points."""
        return _mapping(self.metadata.get("agentfix"))


def graded_cells(path: Path) -> list[Json] | None:
    """The cells of a graded notebook, with their outputs, or None if the file is gone or damaged.

    Stock nbgrader leaves half of a file if it is killed.
    """
    try:
        return json.loads(path.read_bytes())["cells"]
    except FileNotFoundError, ValueError:
        return None


def read(data: bytes) -> Notebook:
    """Any editor's notebook, in any version. Its outputs are dropped: they prove nothing."""
    if not data.strip():
        raise NotGraded("the file is empty")
    try:
        content = json.loads(data)
        if "worksheets" in content:
            import nbformat

            content = nbformat.reads(json.dumps(content), as_version=4)
        if len(content["cells"]) > MAX_CELLS:
            raise NotGraded(f"the notebook has more than {MAX_CELLS:,} cells")
        notebook = from_json(content)
    except NotGraded:
        raise
    except Exception as error:  # whatever is wrong with its structure
        cause = f"{type(error).__name__}: {error}"[:120]
        raise NotGraded(f"the file is corrupt, or not a notebook ({cause})") from None
    if sum(len(_without_pictures(cell)) for cell in notebook.cells) > MAX_CHARACTERS:
        raise NotGraded(f"the notebook's cells hold more than {MAX_CHARACTERS:,} characters")
    return notebook


def _without_pictures(cell: Cell) -> str:
    return PASTED.sub("", cell.source) if cell.kind == "markdown" else cell.source


def from_json(content: Json) -> Notebook:
    return Notebook(tuple(map(_cell, content["cells"])), _mapping(content.get("metadata")))


def _cell(cell: Json) -> Cell:
    metadata = _mapping(cell.get("metadata"))
    tags = metadata.get("tags")
    return Cell(
        kind=cell["cell_type"] if cell.get("cell_type") in ("code", "markdown") else "raw",
        source=as_text("".join(cell.get("source") or "")).replace("\r\n", "\n"),
        id=str(cell.get("id") or metadata.get("id") or ""),  # Colab keeps ids in the metadata
        nbgrader=_mapping(metadata.get("nbgrader")),
        tags=tuple(map(str, tags)) if isinstance(tags, list) else (),
        attachments=_pictures(_mapping(cell.get("attachments"))),
    )


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _pictures(attachments: Json) -> Json:
    kept = {}
    for name, forms in attachments.items():
        for kind in ("image/png", "image/jpeg", "image/gif"):
            data = "".join(_mapping(forms).get(kind, ""))
            if len(data) <= MAX_ATTACHMENT and re.fullmatch(r"[A-Za-z0-9+/=\n]+", data):
                kept[as_text(name)] = {kind: data}
    return kept


def as_text(text: str) -> str:
    """Without the lone surrogates that JSON allows and UTF-8 does not."""
    return text.encode("utf-8", "replace").decode("utf-8")


def disarm_markdown(text: str) -> str:
    """Markdown that looks the same, in prose and in code, but opens no HTML tag.

    Formgrader shows Markdown's HTML as it is, with the instructor's rights. So a zero-width space
    goes after each "<".
    """
    return disarm_formulas(re.sub(r"<(?=[A-Za-z/!?])", "<\u200b", text))


def disarm_formulas(text: str) -> str:
    """Text without the LaTeX commands by which MathJax makes a link or loads a script."""
    return re.sub(r"\\(?=href|require|mmlToken)", "\\\\\u200b", text)


def write(cells: Iterable[tuple[Cell, list[Json], Json]], metadata: Json) -> bytes:
    """A notebook from `(cell, outputs, further metadata)`."""
    written = []
    for number, (cell, outputs, extra) in enumerate(cells):
        own = {"nbgrader": cell.nbgrader} if cell.nbgrader else {}
        entry: Json = {"cell_type": cell.kind, "id": f"cell-{number}", "source": cell.source}
        entry["metadata"] = own | extra | ({"tags": list(cell.tags)} if cell.tags else {})
        if cell.kind == "code":
            entry |= {"execution_count": None, "outputs": outputs}
        elif cell.attachments:
            entry["attachments"] = cell.attachments
        written.append(entry)
    content = {"cells": written, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(content).encode("ascii")
