"""The tables that share the tests out among the three sizes."""

import re
from pathlib import Path

from support.sizes import idle_patterns, sizes_of

HERE = Path(__file__).parent


def test_every_pattern_still_names_a_test():
    names = [
        f"{path.relative_to(HERE)}::{function}"
        for path in HERE.rglob("test_*.py")
        for function in re.findall(r"^def (test_\w+)", path.read_text(), re.M)
    ]
    assert idle_patterns(names) == []


def test_a_new_test_is_quick_where_it_needs_no_compiler():
    def sizes(name, platform):
        return sorted(sizes_of([(f"test_new.py::{name}", c, platform) for c in "abc"]).values())

    assert sizes("test_it", None) == sizes("test_it", "torch-best") == ["quick"] * 3
    assert sizes("test_it", "jax-best") == ["ci", "ci", "quick"]
    assert sizes("test_it", "torch-emulator") == sizes("test_it", "torch-cpu") == ["ci"] * 3
    assert sizes("test_it", "jax-cpu") == ["rest"] * 3
    assert sizes("test_bad_arguments", "jax-best") == ["quick"] * 3
    assert sizes("test_bad_arguments", "torch-emulator") == ["rest"] * 3
