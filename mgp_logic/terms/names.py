"""How inputs are named in trees, so that one called `true` stays apart from the constant."""

import json
from collections.abc import Iterable


def input_name(leaf: str) -> str:
    """The input that a leaf's name, or its text, stands for.

    >>> input_name("a b"), input_name('"true"')
    ('a b', 'true')
    """
    return str(json.loads(leaf, strict=False)) if leaf.startswith('"') else leaf


def leaf_name(name: str, taken: Iterable[str] = ()) -> str:
    """The name of an input's leaf: its own, but in quotes where that would mean something else.

    >>> leaf_name("a b"), leaf_name("true")
    ('a b', '"true"')
    """
    ambiguous = name in ("true", "false", "input", *taken) or name.startswith('"')
    return json.dumps(name, ensure_ascii=False) if ambiguous else name


def take_name(wish: str, taken: set[str]) -> str:
    """The wish, with a number after it if it is taken. The name is then taken too."""
    name = wish
    number = 1
    while name in taken:
        number += 1
        name = f"{wish}_{number}"
    taken.add(name)
    return name
