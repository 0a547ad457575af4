from fnmatch import fnmatch

import pytest

# The tests whose point is a subnormal value or area.
SUBNORMAL = [
    "test_subnormal_*",
    "test_every_half_value_*bfloat16*",
    "test_sizes_over_many_orders_of_magnitude*1e-24*",
]


@pytest.fixture(autouse=True)
def skip_what_xla_cannot_do(request):
    name = request.node.name
    if "[portable" in name and any(fnmatch(name, pattern) for pattern in SUBNORMAL):
        pytest.skip("XLA flushes subnormal numbers to zero in the code that it generates")
