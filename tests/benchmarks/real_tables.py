"""Real tables that scikit-learn and statsmodels ship. Only the tuned ones were used in choosing defaults."""

import numpy as np
import sklearn.datasets
import statsmodels.datasets

# The library's name for the table, its target, and the columns to leave out: labels, and other forms of the target.
TUNED = {
    "diabetes": ("target", ()),
    "grunfeld": ("invest", ("firm",)),
    "longley": ("TOTEMP", ()),
    "engel": ("foodexp", ()),
    "statecrime": ("murder", ()),
    "anes96": ("PID", ()),
    "ccard": ("AVGEXP", ()),
    "wine": ("alcohol", ("target",)),
    "stackloss": ("STACKLOSS", ()),
    "scotland": ("YES", ()),
}
UNTOUCHED = {
    "committee": ("BILLS104", ()),
    "cpunish": ("EXECUTIONS", ()),
    "copper": ("WORLDCONSUMPTION", ()),
    "cancer": ("cancer", ()),
    "fair": ("affairs", ()),
    "randhie": ("mdvis", ()),
    "star98": ("NABOVE", ()),
    "macrodata": ("unemp", ()),
    "elnino": ("DEC", ()),
    "modechoice": ("invc", ("individual",)),
    "iris": ("petal width (cm)", ("target",)),
    "breast_cancer": ("worst concavity", ("target",)),
}
HALVES = {"tuned": TUNED, "untouched": UNTOUCHED}


def split_table(name, seed):
    """Three quarters of the rows and their values, and then the rest."""
    target, unused = (TUNED | UNTOUCHED)[name]
    if loader := getattr(sklearn.datasets, f"load_{name}", None):
        frame = loader(as_frame=True).frame
    else:
        frame = getattr(statsmodels.datasets, name).load_pandas().data
    rows, values = frame.drop(columns=[target, *unused]).to_numpy(float), frame[target].to_numpy(float)
    test, train = np.split(np.random.default_rng(seed).permutation(len(values)), [len(values) // 4])
    return rows[train], values[train], rows[test], values[test]
