"""A dispatching rule: a formula that gives each job a priority, judged by the schedules that result."""

import numpy as np

import mgp_logic as mgp

SHOPS, JOBS = 16, 10
GRAMMAR = r"""
?start: value
?value: "(" value "+" value ")" -> add
    | "(" value "-" value ")" -> sub
    | "(" value "*" value ")" -> mul
    | "(" value "/" value ")" -> div
    | "max" "(" value "," value ")" -> max
    | input
input: /weight|due|time\d+/
%ignore " "
"""
MEANINGS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "max": np.maximum}


def dispatching(size):
    """One machine takes each job through `size` stages, and the weighted sum of finishing times is to be least.

    The fitness is how far the rule's schedule is from the best one, in each of several shops. Smith's rule
    gives the best one. Due dates are a distraction.
    """
    weights, dues, *stages = np.random.default_rng(0).integers(1, 100, (2 + size, SHOPS, JOBS)).astype(float)
    columns = {"weight": weights, "due": dues} | {f"time{n}": stage for n, stage in enumerate(stages)}
    times, value = sum(stages), mgp.Interpreter(MEANINGS | columns)
    first_jobs = JOBS * np.arange(SHOPS)[:, None]

    def costs(priorities):
        order = (-priorities).argsort(kind="stable") + first_jobs
        return (times.take(order).cumsum(axis=1) * weights.take(order)).sum(axis=1)

    least = costs(weights / times)

    def excess(rule):
        with np.errstate(all="ignore"):
            return costs(value(rule)) - least

    return mgp.CustomProblem(GRAMMAR, excess, inputs=list(columns), goal=0, name=f"dispatching-{size}")
