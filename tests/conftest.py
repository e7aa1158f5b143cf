import pytest

from mgp_logic.operators import vocabulary


@pytest.fixture(autouse=True)
def forget_primitives_that_a_test_defines():
    """They would stay for the whole process, and make every later study count as the user's own code."""
    yield
    for key in [key for key in vocabulary._FAMILIES if not key[0].startswith("mgp_logic.")]:
        del vocabulary._FAMILIES[key]
