"""What can come of applying an operator."""

OUTCOMES = (
    "changed",
    "unchanged",
    "too_deep",
    "too_large",
    "outside_grammar",
    "failed",
    "over_budget",
    "invalid",
)
CHANGED, UNCHANGED, TOO_DEEP, TOO_LARGE, OUTSIDE_GRAMMAR, FAILED, OVER_BUDGET, INVALID = range(len(OUTCOMES))
# Every outcome after UNCHANGED rejects the child. INVALID is the problem's verdict, the rest the machine's.
REJECTIONS = OUTCOMES[TOO_DEEP:]
