"""From rules to productions: following the alternatives that pass through, and sharing out the weights."""

from typing import NamedTuple

from mgp_logic.errors import InputError
from mgp_logic.languages.syntax import Alternative, Pieces, Production, Syntax
from mgp_logic.terms.term import Symbol

MAX_PRODUCTIONS = 200_000
Shape = tuple[Symbol, tuple[str, ...]]
Place = tuple[str, int]  # a rule, and the number of one of its alternatives


class Route(NamedTuple):
    """The brackets through which a sort reaches a rule."""

    before: Pieces = ()
    after: Pieces = ()


class Closure:
    """All that a sort reaches by passing through.

    A way back to a rule on the way there, and brackets round a rule that is reached without them, are only
    further spellings: they carry no weight.
    """

    def __init__(self, syntax: Syntax, sort: str):
        self.sort, self.rules = sort, syntax.rules
        self.routes: dict[str, Route] = {}
        self.places: dict[Shape, list[Place]] = {}  # fewest brackets first, then as written
        self.brackets: list[Place] = []
        self._passes: dict[Place, str] = {}  # those that carry weight
        self._order: list[str] = []  # a rule comes before those that it passes weight to
        self._walk(sort, Route())
        for rule, number in self.brackets:
            pieces, (target,) = self.rules[rule][number].pieces, self.rules[rule][number].children
            if target not in self.routes:
                self._passes[rule, number] = target
                (before, after), at = self.routes[rule], pieces.index(target)
                self._walk(target, Route(before + pieces[:at], pieces[at + 1 :] + after))

    def _walk(self, first: str, route: Route) -> None:
        """Depth first, over the alternatives that only name a rule."""
        finished: dict[str, None] = {}
        self.routes[first] = route
        path = [(first, enumerate(self.rules[first]))]
        while path:
            rule, alternatives = path[-1]
            for number, each in alternatives:
                if each.symbol:
                    self.places.setdefault((each.symbol, each.children), []).append((rule, number))
                elif len(each.pieces) > 1:
                    self.brackets.append((rule, number))
                elif (target := each.children[0]) in finished:
                    self._passes[rule, number] = target
                elif target not in self.routes:
                    self._passes[rule, number] = target
                    self.routes[target] = route
                    path.append((target, enumerate(self.rules[target])))
                    break
            else:
                finished[path.pop()[0]] = None
        self._order.extend(reversed(finished))

    def alternative(self, place: Place) -> Alternative:
        return self.rules[place[0]][place[1]]

    def spellings(self, shape: Shape) -> list[Pieces]:
        """The ways to write a production with the fewest brackets."""
        route = self.routes[self.places[shape][0][0]]
        nearest = [place for place in self.places[shape] if self.routes[place[0]] == route]
        return list(dict.fromkeys(route.before + self.alternative(at).pieces + route.after for at in nearest))

    def _share(self, counted: set[Place]) -> dict[Place, float]:
        """Each counted alternative's weight, on the scale of the sort's own rule."""
        live: dict[str, list[tuple[Place, float]]] = {}
        for rule in reversed(self._order):
            live[rule] = [
                ((rule, number), each.weight)
                for number, each in enumerate(self.rules[rule])
                if each.weight
                and ((rule, number) in counted or live.get(self._passes.get((rule, number), "")))
            ]
        parts = {self.sort: sum(weight for _, weight in live[self.sort])}
        shares = dict.fromkeys(counted, 0.0)
        for rule in self._order:
            total = sum(weight for _, weight in live[rule])
            for place, weight in live[rule]:
                share = parts.get(rule, 0.0) / total * weight
                if target := self._passes.get(place):
                    parts[target] = parts.get(target, 0.0) + share
                else:
                    shares[place] = share
        return shares

    def productions(self) -> list[Production]:
        shares = self._share({place for places in self.places.values() for place in places})
        counted = {shape: places[0] for shape, places in self.places.items()}
        if len(shares) > len(counted):
            for shape, places in self.places.items():
                counted[shape] = min(places, key=lambda at: (len(self.routes[at[0]].before), -shares[at]))
            shares = self._share(set(counted.values()))
        return [Production(self.sort, *shape, shares[place]) for shape, place in counted.items()]


def resolve(syntax: Syntax) -> list[Production]:
    """The productions of every sort that the start reaches."""
    sorts, seen = [syntax.start], {syntax.start}
    productions: list[Production] = []
    for sort in sorts:
        found = Closure(syntax, sort).productions()
        fresh = dict.fromkeys(child for each in found for child in each.children if child not in seen)
        seen.update(fresh)
        sorts.extend(fresh)
        productions += found
        if len(productions) > MAX_PRODUCTIONS:
            raise InputError(f"rule {sort!r} takes it past {MAX_PRODUCTIONS:,} productions; use fewer sorts")
    return productions
