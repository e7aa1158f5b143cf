"""The data of earlier versions of a training, as today's."""

import math
import os
from pathlib import Path
from typing import Any

from mgp_logic.operators.text import parse_operator
from mgp_logic.studies.training.portfolios import FIRST_WEIGHT, Portfolio
from mgp_logic.studies.training.problem_set import default_order
from mgp_logic.terms.term import Term

Data = dict[str, Any]


def migrated(data: Data, folder: Path) -> Data:
    if data["version"] == 1:
        data = _from_version_1(data)
    if data["version"] <= 3:
        data = _from_version_3(data, folder)
    if data["version"] <= 4:
        data = _from_version_4(data)
    if data["version"] <= 5:
        data = _from_version_5(data)
    return data


def _from_version_5(data: Data) -> Data:
    """It has several solutions for an output, the smallest first, and measures that each race makes anew."""
    smallest: dict[tuple[int, int], Any] = {}
    for problem, rows, output in data["solutions"]:
        smallest.setdefault((problem, output), [problem, rows, output])
    instances = [{key: each[key] for key in ("problem", "cap", "effort")} for each in data["yardsticks"]]
    return data | {"solutions": list(smallest.values()), "yardsticks": instances}


def _from_version_4(data: Data) -> Data:
    """Its trees need not be solutions, and only say which problem they are for if it had up to six."""
    plan = dict(data["plan"])
    leaders = data["leaders"]
    if plan.pop("method", None) == "screening" and data["generation"]:
        leaders = [_screened(data).to_data()]
    knows_problems = data["training_problems"] <= 6
    best_trees = []
    if knows_problems:
        for problem, trees in data["solutions"]:
            best_trees += [[problem, rows, 0] for rows in trees]
    return data | {
        "plan": plan,
        "method": None,
        "leaders": leaders if data["generation"] else [],
        "yardsticks": [],
        "passes": 0,
        "solutions": [],
        "best_trees": best_trees,
        "withheld": [],
        "has_tests": True,
        "solved_in": [],
        "led_to": [],
    }


def _screened(data: Data) -> Portfolio:
    """The result of a screening: its portfolio, with the changes under test that were likely to help."""
    weights = dict(Portfolio.from_data(data["leaders"][0]).operators)
    tested = [(dict(Portfolio.from_data(change).operators), *sums) for change, *sums in data["candidates"]]

    def changed(change: dict[Term, int]) -> dict[Term, int]:
        return {operator: weight for operator, weight in (weights | change).items() if weight} or weights

    def price(operators: dict[Term, int]) -> float:
        return sum(0.004 + 0.0005 * operator.size for operator in operators)

    def score(candidate: Any) -> float:
        """Its gain less its price, in standard errors. A gain that also makes the portfolio smaller gets one more."""
        change, pairs, total, squares = candidate
        variance = (squares + 1) / (pairs + 1)
        evidence = pairs + 100 * variance
        added = price(changed(change)) - price(weights)
        return float((total / evidence - added) / math.sqrt(variance / evidence) + (added < 0 < total))

    while tested and score(max(tested, key=score)) >= 1.3:
        change = max(tested, key=score)[0]
        is_addition = not change.keys() <= weights.keys()
        weights = changed(change)
        # A new operator voids the tests of other new ones.
        tested = [
            each
            for each in tested
            if change.keys().isdisjoint(each[0]) and (not is_addition or each[0].keys() <= weights.keys())
        ]
    return Portfolio().with_operators(weights)


def _from_version_3(data: dict[str, Any], folder: Path) -> dict[str, Any]:
    """It has neither the order in which its problems were given, nor its own path, so the defaults are assumed."""
    places, trained_count = default_order(len(data["problems"]))
    if trained_count != data["training_problems"]:
        places.sort()
    origins = [
        {"name": saved["data"].get("name", ""), "place": place}
        for saved, place in zip(data["problems"], places, strict=True)
    ]
    first_folder = os.path.abspath(folder)
    if folder.suffix == ".training":
        first_folder = f"{data['out']}.training"
    return data | {
        "origins": origins,
        "reading": {},
        "folder": first_folder,
        "written": list(data["written"].values()),
    }


def _from_version_1(data: dict[str, Any]) -> dict[str, Any]:
    """It has ranked portfolios of operator texts, whose weights are powers of two, and counts offspring."""
    leaders = []
    for weights in data["portfolios"]:
        scale = max(FIRST_WEIGHT, 1 / min(weights.values()))
        operators = {parse_operator(text): round(scale * weight) for text, weight in weights.items()}
        leaders.append(Portfolio().with_operators(operators).to_data())
    return data | {
        "plan": data["plan"] | {"cost": "offspring"},
        "written": {data["out"]: data["written"]} if data["written"] else {},
        "improved_at": data["generation"],
        "leaders": leaders,
        "solutions": [],
        "cpu_seconds": 0.0,
        "cost": 0.0,
    }
