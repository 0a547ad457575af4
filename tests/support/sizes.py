"""Which of the three sizes runs each case of a test. docs/testing.md says what they are for.

The sizes do not overlap: "quick" is the default, "ci" is what .ci/run adds to it, and "rest" is
what `make test-all` adds to both. A test is quick unless it has one of these marks:

    @pytest.mark.ci                      none of its cases is quick
    @pytest.mark.rest                    none is quick or in CI
    @pytest.mark.cases(quick=1, ci=4)    one is quick, and four are quick or in CI

In `cases`, a limit that is left out is no limit, and a list of patterns names the cases.
"""

from fnmatch import fnmatch

SIZES = ("quick", "ci", "rest")
ALL = None
MARKS = {"ci": (0, ALL), "rest": (0, 0)}

# For a test's cases on one platform: how many are quick, and how many are quick or in CI.
# Both frameworks call one handler, so PyTorch, which compiles nothing, visits the platforms.
PLATFORMS = {
    "torch-best": (ALL, ALL),
    "jax-best": (1, 4),
    "both-best": (1, ALL),
    "torch-cpu": (0, ALL),
    "torch-gpu*": (ALL, ALL),
    "jax-gpu*": (1, ALL),
    "torch-emulator": (0, ALL),
    "torch-emulator_deterministic_reversed": (0, ALL),
    "jax-emulator": (0, 1),
    "both-emulator_deterministic_reversed": (0, 1),
    "torch-asan": (0, 5),
    "torch-asan_deterministic": (0, 2),
    "torch-ptx": (0, 3),
    "torch-ptx_deterministic": (0, 1),
    "torch-aten": (0, 2),
    "portable-xla": (0, 1),
    "*": (0, 0),
}
# These raise before any handler, so once for each framework is enough.
RAISING_IN_PYTHON = ("test_bad_arguments*", "test_upright_boxes_are_refused")


def limits_of(marks):
    """From a test's marks, nearest first."""
    for mark in marks:
        if mark.name == "cases":
            return mark.kwargs.get("quick"), mark.kwargs.get("ci")
        if mark.name in MARKS:
            return MARKS[mark.name]
    return ALL, ALL


def _on_platform(function, platform):
    if platform is None:
        return ALL, ALL
    if any(fnmatch(function, pattern) for pattern in RAISING_IN_PYTHON):
        return (ALL, ALL) if platform.endswith("-best") else (0, 0)
    return next(limits for pattern, limits in PLATFORMS.items() if fnmatch(platform, pattern))


def _chosen(cases, limit, start, taken):
    """A number of cases is spread evenly over those that no smaller size has taken."""
    left = [case for case in cases if case not in taken]
    if isinstance(limit, list):
        return {case for case in left if any(fnmatch(case, pattern) for pattern in limit)}
    count = len(left) if limit is ALL else min(limit - len(taken), len(left))
    return {left[(start + i * len(left) // count) % len(left)] for i in range(count)}


def sizes_of(cases, limits, function, platform=None, start=0):
    """The size of each of a test's cases on one platform.

    `start` is the test's place in its file, so that tests of the same cases take different ones.
    """
    sizes = dict.fromkeys(cases, 0)
    for pair in limits, _on_platform(function, platform):
        taken = set()
        for size, limit in enumerate(pair):
            taken |= _chosen(cases, limit, start, taken)
            sizes |= {case: max(sizes[case], size + 1) for case in cases if case not in taken}
    return [SIZES[sizes[case]] for case in cases]
