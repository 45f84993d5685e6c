"""Answers to lesson 6. RIGHT ones pass; each WRONG one fails with its key in the message."""

MESSAGES = """
def build_messages(system, examples, question, attempts):
    turns = [("system", system)]
    for asked, answer in examples:
        turns += [("user", asked), ("assistant", answer)]
    turns.append(("user", question))
    for reply, told in attempts:
        turns += [("assistant", reply), ("user", told)]
    return [dict(role=role, content=content) for role, content in turns]
"""
PARSE = """
def parse_tool_call(text):
    try:
        call = json.loads(text[text.index("{") : text.rindex("}") + 1], strict=False)["call"]
        tool = call.pop("tool")
    except (ValueError, KeyError, AttributeError):
        return Call("")
    return Call(tool, call) if isinstance(tool, str) else Call("")
"""
EDIT = r"""
def replace_once(text, old, new):
    lines = text.splitlines()
    if old == new or not old:
        raise ToolError("give two different texts")
    if old not in text:
        best = max(lines, key=lambda line: difflib.SequenceMatcher(None, line, old).ratio())
        raise ToolError(f"not found; did you mean {best!r}?")
    if text.count(old) > 1:
        rests = ("\n".join(lines[n:]) + "\n" for n in range(len(lines)))
        numbers = [n for n, rest in enumerate(rests, 1) if 0 <= rest.find(old) < rest.find("\n")]
        raise ToolError(f"{text.count(old)} matches: {numbers}")
    return text.replace(old, new)
"""
LOOP = """
def agent_loop(ask, env, system, task, max_tokens):
    turns, spent = [], 0
    while spent < max_tokens:
        reply = ask(build_messages(system, [], task, turns))
        spent += reply.prompt_tokens + reply.completion_tokens
        call = parse_tool_call(reply.text)
        seen, _, done = env.step(call)
        turns.append((reply.text, describe(seen)))
        if done:
            break
    return turns
"""
PASS = "def pass_at_k(n, c, k):\n    return "

RIGHT = {
    "build_messages": [
        MESSAGES,
        """
def build_messages(system, examples, question, attempts):
    texts = [*sum(map(list, examples), []), question, *sum(map(list, attempts), [])]
    rest = [{"content": t, "role": ("user", "assistant")[i % 2]} for i, t in enumerate(texts)]
    return ({"role": "system", "content": system}, *rest)
""",
    ],
    "parse_tool_call": [
        PARSE,
        r"""
import re

def parse_tool_call(text):
    found = re.search(r"\{.*\}", text, re.DOTALL)
    try:
        whole = json.JSONDecoder(strict=False).decode(found[0] if found else "{}")
    except json.JSONDecodeError:
        whole = {}
    match whole:
        case {"call": {"tool": str(tool), **rest}}:
            return Call(tool, rest, whole.get("thought", ""))
    return Call("", thought=text)
""",
    ],
    "replace_once": [
        EDIT,
        r"""
def replace_once(text, old, new):
    if old in ("", new):
        raise ToolError("That would change nothing.")
    first, *others = text.split(old)
    if len(others) == 1:
        return first + new + others[0]
    lines = text.split("\n")
    if others:
        before = (old.join([first, *others[:n]]) for n in range(len(others)))
        raise ToolError("\n".join(f"line {len(each.split('\n'))}" for each in before))
    near = difflib.get_close_matches(old, [line.strip() for line in lines], 1)
    raise ToolError(f"`{old}` is not there. " + "".join(near))
""",
    ],
    "agent_loop": [
        LOOP,
        """
def agent_loop(ask, env, system, task, max_tokens):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": task}]
    done = False
    while not done and max_tokens > 0:
        reply = ask(messages=messages)
        observation, reward, done = env.step(parse_tool_call(reply.text))
        messages += [reply.message(), {"role": "user", "content": describe(observation)}]
        max_tokens -= reply.prompt_tokens + reply.completion_tokens
    texts = [message["content"] for message in messages[2:]]
    return [list(pair) for pair in zip(texts[::2], texts[1::2])]
""",
    ],
    "pass_at_k": [
        "import numpy as np\n" + PASS + "1 - np.prod(1 - k / np.arange(n - c + 1, n + 1))",
        PASS + "1 - math.prod(max(n - c - i, 0) / (n - i) for i in range(k))",
    ],
}

WRONG = {
    "build_messages": {
        "system message is missing": MESSAGES.replace('[("system", system)]', "[]"),
        "examples are missing": MESSAGES.replace("in examples", "in []"),
        "before the real": MESSAGES.replace("turns.append(", "turns.insert(1, "),
        "no memory of them": MESSAGES.replace('("assistant", reply), ', ""),
        "its role is 'user'": MESSAGES.replace('("user", told)', '("assistant", told)'),
        "before the attempts": MESSAGES.replace(
            '    turns.append(("user", question))\n', ""
        ).replace("in turns]", 'in [*turns, ("user", question)]]'),
        "the reply is the assistant's": MESSAGES.replace(
            '("assistant", reply), ("user", told)', '("user", reply), ("assistant", told)'
        ),
        "not only the latest": MESSAGES.replace("in attempts", "in attempts[-1:]"),
    },
    "pass_at_k": {
        "one sample twice": PASS + "1 - (1 - c / n) ** k",
        "all k are wrong": PASS + "math.comb(n - c, k) / math.comb(n, k)",
        "That is pass@1": PASS + "c / n",
        "That is pass@n": PASS + "float(c > 0)",
        "raised OverflowError": PASS + "1 - float(math.comb(n - c, k)) / math.comb(n, k)",
    },
    "parse_tool_call": {
        "other than `tool`": PARSE.replace('call.pop("tool")', 'call["tool"]'),
        "text around the JSON": PARSE.replace(
            'text[text.index("{") : text.rindex("}") + 1]', "text"
        ),
        "include the last": PARSE.replace('("}") + 1', '("}")'),
        "real line break": PARSE.replace(", strict=False", ""),
        "raised KeyError": PARSE.replace(" KeyError,", ""),
        "raised AttributeError": PARSE.replace(", AttributeError", ""),
        "is not a string": PARSE.replace("isinstance(tool, str)", "tool"),
        "Return a Call": PARSE.replace('        return Call("")', "        return None"),
        "Accept any tool": PARSE.replace(
            "isinstance(tool, str)", 'tool in ("read", "test", "edit")'
        ),
    },
    "replace_once": {
        "Nothing has changed": EDIT.replace("return text.replace(old, new)", "return text"),
        "are the same": EDIT.replace("old == new or ", ""),
        "most similar line.": EDIT.replace("{best!r}", "something else"),
        "and not the others": EDIT.replace("{best!r}", "{text}"),
        "occurs more than once.": EDIT.replace("> 1:", "> 9:"),
        "line number of each": EDIT.replace(": {numbers}", ""),
        "from 1": EDIT.replace("rests, 1)", "rests)"),
        "a message": EDIT.replace('"give two different texts"', ""),
        "raise another error": EDIT.replace("ToolError", "ValueError"),
        "Do not return it": EDIT.replace("raise ToolError", "return ToolError"),
        "past a line break": EDIT.replace(
            '0 <= rest.find(old) < rest.find("\\n")', "old in lines[n - 1]"
        ),
        "list no lines": EDIT.replace(" or not old", ""),
        "Quote only the most": EDIT.replace("{best!r}", "{difflib.get_close_matches(old, lines)}"),
    },
    "agent_loop": {
        "whole history": LOOP.replace("task, turns))", "task, turns[-1:]))"),
        "episode was done": LOOP.replace("if done:", 'if call.tool == "submit":'),
        "stopped early": LOOP.replace("if done:", 'if done or call.tool == "submit":'),
        "had reached": LOOP.replace("reply.prompt_tokens + ", ""),
        "no call in it": LOOP.replace(
            "        seen, _", "        if not call.tool:\n            continue\n        seen, _"
        ),
        "last reply too": LOOP.replace(
            "        call =", "        if spent >= max_tokens:\n            break\n        call ="
        ),
        "the Call that is in": LOOP.replace("step(call)", "step(reply.text)"),
        "for every turn": LOOP.replace("return turns", "return turns[:-1]"),
        "Do not catch": LOOP.replace(
            "reply = ask(build_messages(system, [], task, turns))",
            "try:\n            reply = ask(build_messages(system, [], task, turns))\n"
            "        except OSError:\n            break",
        ),
    },
}

EQUIVALENT = {
    "replace_once": {
        "Only the most similar line is quoted.": [
            "similar = difflib.get_close_matches(old, text.split('\\n'), cutoff=0)",
            "ilar = difflib.get_close_matches(old, text.split('\\n'), n=2, cutoff=0)",
            "f'`old` is not in the file. The most similar line is:\\n{similar[-1]}')",
        ],
        "The wording is the learner's own.": [
            "raise ToolError(f'{similar[0]}')",
            "raise ToolError(f'{numbers}. Add the text around the one that you mean",
            "raise ToolError(f'`old` is on lines {numbers}')",
        ],
    }
}
