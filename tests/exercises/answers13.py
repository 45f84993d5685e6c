"""Answers to lesson 13. RIGHT ones pass; each WRONG one fails with its key in the message."""

READ = """
def tokens_read(start, added):
    total = 0
    for tokens in added:
        total += start
        start += tokens
    return total
"""
TRUNCATE = r"""
def truncate_output(text, keep):
    lines, shown, cut = text.split("\n"), [], 0
    for number, line in enumerate(lines):
        if number < keep or number >= len(lines) - keep or "Error" in line:
            if cut:
                shown.append(f"[{cut} lines cut]")
            shown.append(line)
            cut = 0
        else:
            cut += 1
    return "\n".join(shown + [f"[{cut} lines cut]"] * (cut > 0))
"""
COMPACT = r"""
def compact_history(messages, budget, summarise):
    head, rest, dropped = messages[:2], messages[2:], []
    while len(rest) > 2 and size(head + rest) > budget:
        dropped, rest = dropped + rest[:2], rest[2:]
    if dropped:
        head[1] = {"role": "user", "content": head[1]["content"] + "\n\n" + summarise(dropped)}
    return head + rest
"""
ALLOWED = r"""
def is_allowed(call, writable):
    if call.tool in ("edit", "rewrite"):
        return call.arguments.get("path") in list(writable)
    if call.tool == "shell":
        command = call.arguments.get("command")
        if not isinstance(command, str) or any(each in command for each in SHELL_SYMBOLS):
            return False
        return (command.split() or [""])[0] in SAFE_PROGRAMS
    return call.tool in SAFE_TOOLS
"""

RIGHT = {
    "tokens_read": [
        READ,
        """
def tokens_read(start, added):
    import numpy as np
    return np.sum(start + np.cumsum([0, *added])[:-1])
""",
    ],
    "truncate_output": [
        TRUNCATE,
        r"""
def truncate_output(text, keep):
    lines = text.splitlines()
    kept = [i for i, x in enumerate(lines) if min(i, len(lines) - 1 - i) < keep or "Error" in x]
    shown = []
    for before, index in zip([-1, *kept], [*kept, len(lines)]):
        if index > before + 1:
            shown.append(f"[{index - before - 1} lines cut]")
        shown += lines[index : index + 1]
    return "\n".join(shown)
""",
    ],
    "compact_history": [
        COMPACT,
        r"""
def compact_history(messages, budget, summarise):
    start = max(len(messages) - 2, 2)
    while start > 2 and size(messages[:2] + messages[start - 2 :]) <= budget:
        start -= 2
    if start == 2:
        return tuple(messages)
    text = "\n\n".join([messages[1]["content"], summarise(tuple(messages[2:start]))])
    return [messages[0], {**messages[1], "content": text}, *messages[start:]]
""",
    ],
    "is_allowed": [
        ALLOWED,
        r"""
def is_allowed(call, writable):
    import re
    match call.tool, call.arguments:
        case "edit" | "rewrite", {"path": str(path)}:
            return path in writable
        case "shell", {"command": str(command)}:
            return bool(re.fullmatch(r" *(ls|cat|grep|head|wc)( [^;&|<>`$()\n]*)?", command))
    return call.tool in SAFE_TOOLS
""",
    ],
}

WRONG = {
    "tokens_read": {
        "final size": "def tokens_read(start, added):\n    return start + sum(added)",
        "its own turn": READ.replace("total += start\n", "total += start + tokens\n"),
        "first messages too": (
            "def tokens_read(start, added):\n"
            "    return start + sum(sum(added[:i]) for i in range(len(added)))"
        ),
        "only the last call": "def tokens_read(start, added):\n    return start + sum(added[:-1])",
        "not only the latest": (
            "def tokens_read(start, added):\n    return start * len(added) + sum(added[:-1])"
        ),
    },
    "truncate_output": {
        "even in the middle": TRUNCATE.replace(' or "Error" in line', ""),
        "and the last `keep`": TRUNCATE.replace("number >= len", "number > len"),
        "holds `Error`": TRUNCATE.replace('"Error"', '"Error:"'),
        "a capital E": TRUNCATE.replace('"Error" in line', '"error" in line.lower()'),
        "not near an end": TRUNCATE.replace("number < keep", "number <= keep"),
        "at that place": TRUNCATE.replace("cut += 1", "cut = number"),
        "and no other": TRUNCATE.replace("if cut:", "if True:"),
        "one string": TRUNCATE.replace('return "\\n".join(', "return list("),
        "by their position": TRUNCATE.replace(
            "number < keep or number >= len(lines) - keep",
            "line in lines[:keep] + lines[len(lines) - keep :]",
        ),
    },
    "compact_history": {
        "system message and the task": COMPACT.replace("return head + rest", "return rest"),
        "stay together": COMPACT.replace("rest[:2], rest[2:]", "rest[:1], rest[1:]"),
        "latest turn, even": COMPACT.replace("len(rest) > 2", "rest"),
        "first two count": COMPACT.replace("size(head + rest)", "size(rest)"),
        "equals the budget": COMPACT.replace("> budget", ">= budget"),
        "the caller's messages": COMPACT.replace("head[1] = {", "head[1] |= {"),
        "as they are": COMPACT.replace("if dropped:", "if True:"),
        "oldest first": COMPACT.replace("rest[:2], rest[2:]", "rest[-2:], rest[:-2]"),
        "the dropped messages": COMPACT.replace("summarise(dropped)", "summarise(messages)"),
        "message of its own": COMPACT.replace(
            "head[1] = {", 'head.append({"role": "user", "content": summarise(dropped)}); _ = {'
        ),
    },
    "is_allowed": {
        "shell's symbols": ALLOWED.replace("in SHELL_SYMBOLS", 'in ";&|"'),
        "whole first word": ALLOWED.replace(
            '(command.split() or [""])[0] in SAFE_PROGRAMS',
            "command.strip().startswith(SAFE_PROGRAMS)",
        ),
        "not listed": ALLOWED.replace("[0] in SAFE_PROGRAMS", '[0] not in ("rm", "touch")'),
        "do not know": ALLOWED.replace("return call.tool in SAFE_TOOLS", "return True"),
        "not writable": ALLOWED.replace('call.arguments.get("path") in list(writable)', "True"),
        "whole path": ALLOWED.replace(
            'call.arguments.get("path") in list(writable)',
            'any(each in call.arguments["path"] for each in writable)',
        ),
    },
}

EQUIVALENT = {
    "compact_history": {
        "A turn is two messages, so their number is even.": [
            "while len(turns) > 3 and size([system, task, *turns]) > budget:"
        ]
    }
}
