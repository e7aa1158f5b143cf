"""Random laws to train operators on: powers of the inputs, nested in the forms that science uses, in random units."""

from pathlib import Path

import click
import numpy as np

from mgp_logic.domains.regression.text import parse_arithmetic

ROWS = 150
SIZES = range(12, 27)
EXPONENTS = ("", "", "", "", "**2", "**-1", "**-1", "**-2", "**0.5", "**3")
# A and B stand for products, and C for a constant.
FORMS = (
    *(
        "(1 + A)**-1",
        "(1 + A)**-0.5",
        "(1 + A)**1.5",
        "(A + B)**-1",
        "(A + B)**0.5",
        "(A + B)**-1.5",
        "(A - B)",
    ),
    *(
        "(A - B)**2",
        "exp(-A)",
        "(1 - exp(-A))",
        "(exp(A) - 1)**-1",
        "(1 + C*exp(-A))**-1",
        "exp(-(A - C)**2)",
    ),
    *("(exp(-A) - exp(-B))", "log(1 + A)", "log(A)", "sin(2*A)", "(C + cos(2*A))"),
)
FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "sin", "cos")}


def _constant(generator):
    return f"{10 ** generator.uniform(-0.4, 0.4):.3f}"


def _product(generator, inputs, depth):
    chosen = generator.permutation(inputs)[: generator.integers(1, 3)]
    factors = [f"x{each}{generator.choice(EXPONENTS)}" for each in chosen]
    if generator.random() < (1.0, 0.15, 0.0)[depth]:
        parts = {"A": _product, "B": _product, "C": lambda *_: _constant(generator)}
        form = generator.choice(FORMS)
        factors.append(
            "".join(parts[each](generator, inputs, depth + 1) if each in parts else each for each in form)
        )
    return "*".join([_constant(generator), *factors])


def random_law(seed):
    """The law's text in natural units, and its rows and values in random ones."""
    generator = np.random.default_rng([seed, 1])
    while True:
        inputs = int(generator.integers(1, 6))
        text = _product(generator, inputs, 0)
        text += f" + {_product(generator, inputs, 1)}" * (generator.random() < 0.2)
        lows = generator.uniform(0.05, 0.8, inputs)
        rows = generator.uniform(lows, 2 - lows, (ROWS, inputs))
        with np.errstate(all="ignore"):
            values = eval(text, FUNCTIONS | {f"x{number}": column for number, column in enumerate(rows.T)})
            is_tame = np.abs(values - np.median(values)).max() < 30 * np.subtract(
                *np.percentile(values, [75, 25])
            )
        if is_tame and parse_arithmetic(text).size in SIZES:
            *units, unit = 10 ** generator.uniform(-4, 4, inputs + 1)
            return text, rows * units, values * unit


@click.command()
@click.argument("folder", type=Path)
@click.option("--count", default=120)
def write(folder, count):
    """Write laws as CSV files, for `mgp train`."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        _, rows, values = random_law(seed)
        np.savetxt(folder / f"{seed:03}.csv", np.column_stack([rows, values]), delimiter=",")


if __name__ == "__main__":
    write()
