"""How the cases of a test are shared out among the three sizes."""

import pytest
from support.sizes import limits_of, sizes_of


def sizes(*marks, function="test_it", platform=None, start=0):
    found = sizes_of("abcdef", limits_of(m.mark for m in marks), function, platform, start)
    return "".join(size[0] for size in found)


def test_a_new_test_is_quick_where_it_needs_no_compiler():
    assert sizes() == sizes(platform="torch-best") == "qqqqqq"
    assert sizes(platform="jax-best") == "qccrcr"
    assert sizes(platform="torch-emulator") == sizes(platform="torch-cpu") == "cccccc"
    assert sizes(platform="jax-cpu") == "rrrrrr"
    assert sizes(function="test_bad_arguments", platform="jax-best") == "qqqqqq"
    assert sizes(function="test_bad_arguments", platform="torch-emulator") == "rrrrrr"


def test_the_nearest_mark_decides():
    assert sizes(pytest.mark.ci, pytest.mark.rest) == "cccccc"
    assert sizes(pytest.mark.skip, pytest.mark.rest) == "rrrrrr"
    assert sizes(pytest.mark.cases(quick=2), start=1) == "cqccqc"
    assert sizes(pytest.mark.cases(quick=["c"], ci=["[a-d]"])) == "ccqcrr"
    assert sizes(pytest.mark.cases(quick=3), platform="jax-best") == "qccrcr"
