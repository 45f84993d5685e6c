"""The tools that look at files and edit them. They run no code, and never touch the disk."""

import difflib
import io
import re
import textwrap
import tokenize
from pathlib import PurePosixPath

from agentfix.llm.merging import defines_anything, merged, with_docstrings, with_method
from agentfix.repair.syntax.program import parse
from agentfix.repo.running import Files

__all__ = ["ToolError", "Workspace", "shorten"]

MAX_OUTPUT = 6000  # characters in one observation


class ToolError(Exception):
    """A tool cannot do what was asked. The message tells the model what to try."""


def shorten(text: str, limit: int = MAX_OUTPUT) -> str:
    """A long text without its middle, since the start and the end usually say the most."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit:,} characters cut]\n{text[-limit // 2 :]}"


def replace_once(text: str, old: str, new: str) -> str:
    """`text` with its one `old` replaced. An error tells the model how to correct its call."""
    if not old:
        raise ToolError("`old` is empty; give the text that is to be replaced")
    starts = [found.start() for found in re.finditer(f"(?={re.escape(old)})", text)]
    if not starts:
        lines = {line.strip(): line for line in text.split("\n")}
        similar = difflib.get_close_matches(old.strip().split("\n")[0][:200], lines, n=1)
        advice = f"The nearest line is:\n{lines[similar[0]]}" if similar else "Read the file."
        raise ToolError(f"`old` is not in the file; copy it exactly. {advice}")
    if len(starts) > 1:
        numbers = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:20])
        raise ToolError(f"`old` is on lines {numbers}; add the text around the one that you mean")
    return text.replace(old, new)


class Workspace:
    """A repository's files, as the agent has changed them so far."""

    def __init__(self, files: Files) -> None:
        self.files = dict(files)

    def list(self) -> str:
        """The path of every file."""
        return "\n".join(sorted(self.files))

    def search(self, text: str) -> str:
        """Every line that holds the text, in upper or lower case."""
        found = (
            f"{path}:{number}: {line.strip()[:200]}"
            for path, content in sorted(self.files.items())
            if b"\0" not in content
            for number, line in enumerate(content.decode(errors="replace").split("\n"), 1)
            if text.lower() in line.lower()
        )
        return "\n".join(found) or f"No line holds {text!r}."

    def read(self, path: str) -> str:
        """A file from its start, or from line 80 if the path ends in `:80`."""
        name, _, start = path.partition(":")
        first = max(int(start), 1) if re.fullmatch("[0-9]{1,9}", start) else 1
        text = "\n".join(self._text(name).split("\n")[first - 1 :])
        if len(text) <= MAX_OUTPUT:
            return text
        shown = text[: MAX_OUTPUT - 200].rsplit("\n", 1)[0]
        following = first + shown.count("\n") + 1
        return f"{shown}\n[read {name}:{following} for more]"

    def edit(self, path: str, old: str, new: str) -> str:
        """Replace text that occurs exactly once. With `old` empty, make a new file."""
        if not old and self.can_create(path):
            self.files[path] = new.encode()
            return f"Created {path}."
        return self._save(path, replace_once(self._text(path), old, new))

    def rewrite(self, path: str, code: str) -> str:
        """Replace a whole function, method or class by the one of the same name in `code`."""
        text, code = self._text(path), textwrap.dedent(code)
        if not (parse(text) and defines_anything(code)):
            raise ToolError(
                "`code` must be a whole Python function, with its line breaks and indents"
            )
        heads = re.findall(r"(?m)^(?:async )?((?:def|class) \w+)", code)
        if not any(re.search(rf"\b{head}\b", text) for head in heads):
            raise ToolError(f"{path} has no such function or class; search for it")
        code = with_docstrings(text, code)  # a small model often leaves them out
        return self._save(path, with_method(text, code) or merged(text, code))

    def can_create(self, path: str) -> bool:
        """Whether a path is free, and an ordinary one: inside the repository, and not hidden."""
        parts = path.split("/")
        ordinary = all(re.fullmatch(r"(?!__pycache__)\w[\w .+@-]{0,60}", part) for part in parts)
        folders = map(str, PurePosixPath(path).parents)
        clash = (f"{name}/".startswith(f"{path}/") for name in self.files)
        return ordinary and len(parts) < 10 and not (any(clash) or self.files.keys() & folders)

    def as_meant(self, path: str, old: str, new: str) -> tuple[str, str, str]:
        """An edit without a small model's slips: ' for ", spaces at the ends, the wrong file."""
        if old == new:
            raise ToolError("that changes nothing: `new` is the same as `old`")
        pattern = re.compile(re.sub("['\"]", "['\"]", re.escape(old.strip())))
        texts = {name: content.decode(errors="replace") for name, content in self.files.items()}
        found = {name: match[0] for name, text in texts.items() if (match := pattern.search(text))}
        meant = next(iter(found)) if len(found) == 1 else path
        if not old.strip() or old in texts.get(path, "") or meant not in found:
            return path, old, new
        return meant, found[meant], new.strip()

    def _text(self, path: str) -> str:
        if path not in self.files:
            raise ToolError(
                f"there is no file {path!r}. The files are:\n{shorten(self.list(), 600)}"
            )
        content = self.files[path]
        try:
            return content.decode(_encoding(content)).replace(_line_end(content), "\n")
        except SyntaxError, UnicodeError, LookupError:
            raise ToolError(f"{path} is not a text file in UTF-8") from None

    def _save(self, path: str, text: str) -> str:
        old, content = self._text(path), self.files[path]
        if text == old:
            raise ToolError(f"that changes nothing: {path} already has exactly this code")
        if path.endswith(".py") and parse(old) and not parse(text):
            raise ToolError(f"{path} would no longer be valid Python; check the indentation")
        try:
            self.files[path] = text.replace("\n", _line_end(content)).encode(_encoding(content))
        except UnicodeError:
            raise ToolError(f"the new text does not fit the encoding of {path}") from None
        return f"Changed {path}."


def _encoding(content: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(content).readline)[0]


def _line_end(content: bytes) -> str:
    return "\r\n" if content.count(b"\r\n") == content.count(b"\n") > 0 else "\n"
