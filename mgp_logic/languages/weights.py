"""From rules to productions: following the alternatives that pass through, and sharing out the weights."""

from typing import NamedTuple

from mgp_logic.languages.guards import check_production_count
from mgp_logic.languages.productions import Production
from mgp_logic.languages.syntax import Alternative, Pieces, Syntax
from mgp_logic.terms.term import Symbol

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
        self.sort = sort
        self.rules = syntax.rules
        self.routes: dict[str, Route] = {}
        self.places: dict[Shape, list[Place]] = {}  # fewest brackets first, then as written
        self.brackets: list[Place] = []
        self.passes: dict[Place, str] = {}  # those that carry weight
        self._order: list[str] = []  # a rule comes before those that it passes weight to
        self._units: dict[str, float] = {}  # what a weight of 1 in each rule comes to in the sort
        self._walk(sort, Route())
        for rule, number in self.brackets:
            pieces = self.rules[rule][number].pieces
            (target,) = self.rules[rule][number].children
            if target not in self.routes:
                self.passes[rule, number] = target
                before, after = self.routes[rule]
                at = pieces.index(target)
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
                    self.passes[rule, number] = target
                elif target not in self.routes:
                    self.passes[rule, number] = target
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

    def shares(self, counted: set[Place]) -> dict[Place, float]:
        """Each counted alternative's weight, on the scale of the sort's own rule."""
        live: dict[str, list[tuple[Place, float]]] = {}
        for rule in reversed(self._order):
            live[rule] = [
                ((rule, number), each.weight)
                for number, each in enumerate(self.rules[rule])
                if each.weight
                and ((rule, number) in counted or live.get(self.passes.get((rule, number), "")))
            ]
        parts = {self.sort: sum(weight for _, weight in live[self.sort])}
        shares = dict.fromkeys(counted, 0.0)
        for rule in self._order:
            total = sum(weight for _, weight in live[rule])
            self._units[rule] = parts.get(rule, 0.0) / (total or 1)
            for place, weight in live[rule]:
                share = self._units[rule] * weight
                target = self.passes.get(place)
                if target:
                    parts[target] = parts.get(target, 0.0) + share
                else:
                    shares[place] = share
        return shares

    def _primitives(self) -> dict[str, set[str]]:
        """Per rule, up to two of the primitives to which it gives weight."""
        names: dict[str, set[str]] = {}
        for rule in reversed(self._order):
            found: set[str] = set()
            names[rule] = found
            for number, each in enumerate(self.rules[rule]):
                if each.symbol:
                    found.add(each.symbol.name)
                elif (rule, number) in self.passes:
                    found.update(names.get(self.passes[rule, number], ()))
                if len(found) > 1:
                    break
        return names

    def fruitful(self) -> list[Place]:
        """The alternatives that pass weight on to some primitive."""
        primitives = self._primitives()
        return [place for place, target in self.passes.items() if primitives[target]]

    def _counted(self) -> tuple[dict[Shape, Place], dict[Place, float]]:
        """The one spelling of each production that counts, and its weight."""
        shares = self.shares({place for places in self.places.values() for place in places})
        counted = {shape: places[0] for shape, places in self.places.items()}
        if len(shares) > len(counted):
            for shape, places in self.places.items():
                counted[shape] = max(places, key=lambda at: (shares[at], -len(self.routes[at[0]].before)))
            shares = self.shares(set(counted.values()))
        return counted, shares

    def productions(self) -> dict[Production, float]:
        """Each production, with its weight over the weight that is written for it.

        That is the weight of a rule that has no other primitive, or else the 1 of its own alternative.
        """
        counted, shares = self._counted()
        primitives = self._primitives()
        entrances = {target: place for place, target in reversed(self.passes.items())}
        scales = {}
        for shape, place in counted.items():
            share = shares[place]
            written = 1.0
            while place[0] != self.sort and len(primitives[place[0]]) == 1:
                place = entrances[place[0]]
                weight = self.alternative(place).weight
                if weight != 1:
                    written = weight
            if written:
                scale = share / written
            else:
                scale = self._units[place[0]]
            scales[Production(self.sort, *shape, share)] = scale or 1.0
        return scales


def closures_of(syntax: Syntax) -> list[Closure]:
    """The closure of every sort that the start reaches."""
    sorts = [syntax.start]
    seen = {syntax.start}
    closures = []
    total = 0
    for sort in sorts:
        closure = Closure(syntax, sort)
        closures.append(closure)
        total += len(closure.places)
        check_production_count(sort, total)
        fresh = dict.fromkeys(child for _, below in closure.places for child in below if child not in seen)
        seen.update(fresh)
        sorts.extend(fresh)
    return closures
