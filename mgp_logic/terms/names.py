"""How inputs are named in trees, so that one called `true` stays apart from the constant."""

import json
import re
import unicodedata
from collections.abc import Iterable


def input_name(leaf: str) -> str:
    """The input that a leaf's name, or its text, stands for.

    >>> input_name("a b"), input_name('"true"')
    ('a b', 'true')
    """
    if leaf.startswith('"'):
        return str(json.loads(leaf, strict=False))
    return leaf


def leaf_name(name: str, taken: Iterable[str] = ()) -> str:
    """The name of an input's leaf: its own, but in quotes where that would mean something else.

    >>> leaf_name("a b"), leaf_name("true")
    ('a b', '"true"')
    """
    ambiguous = name in ("true", "false", "input", *taken) or name.startswith('"')
    if ambiguous:
        return json.dumps(name, ensure_ascii=False)
    return name


def spelt_out(label: str) -> str:
    """A name that Lark allows, for a symbol such as `","`."""
    if re.fullmatch(r"[a-z][a-z0-9_]*", label):
        return label
    words = re.findall(r"[A-Za-z0-9]+|.", label.strip("\"'"))
    words = [word if word.isalnum() and word.isascii() else unicodedata.name(word, "sign") for word in words]
    name = re.sub(r"[^a-z0-9]+", "_", " ".join(words[:4]).lower().replace("hyphen-", "")) or "empty"
    if name[0].isdigit():
        return f"number_{name}"
    return name


def take_name(wish: str, taken: set[str]) -> str:
    """The wish, with a number after it if it is taken. The name is then taken too."""
    name = wish
    number = 1
    while name in taken:
        number += 1
        name = f"{wish}_{number}"
    taken.add(name)
    return name
