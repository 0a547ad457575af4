"""C++ that makes a package of AOTInductor raise where it would go on in silence."""

from collections.abc import Sequence

import torch

# Its own optional checks refuse a dynamic size of 0 or 1, and pass over dynamic strides.
_CHECK = """
[](AtenTensorHandle x, int32_t type, std::vector<int64_t> sizes, std::vector<int64_t> strides) {{
  const auto refuse = [](const char* fault) {{
    throw std::runtime_error(std::string("input {number} ") + fault);
  }};
  int32_t its_type;
  int64_t rank, count, *its_sizes, *its_strides;
  AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_get_dtype(x, &its_type));
  AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_get_dim(x, &rank));
  AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_get_numel(x, &count));
  AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_get_sizes(x, &its_sizes));
  AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_get_strides(x, &its_strides));
  if (its_type != type) refuse("must be {dtype}, as its example was");
  if (std::vector<int64_t>(its_sizes, its_sizes + rank) != sizes)
    refuse("must have its example's shape, except as dynamic_shapes allowed");
  for (int64_t i = 0; count > 0 && i < rank; ++i) {{
    if (sizes[i] > 1 && its_strides[i] != strides[i])
      refuse("must lie in memory as its example did. If that was contiguous, call contiguous()");
  }}
}}({name}, aoti_torch_dtype_{dtype}(), {{{sizes}}}, {{{strides}}});
"""


def with_error_check(line: object) -> object:
    """PyTorch 2.11 ignores an operator's error, and goes on with results that are null."""
    if isinstance(line, str) and line.startswith("aoti_torch_proxy_executor_call_function("):
        return f"AOTI_TORCH_ERROR_CODE_CHECK({line.removesuffix(';')});"
    return line


def input_check(
    number: int, name: str, dtype: torch.dtype, sizes: Sequence[str], strides: Sequence[str]
) -> str:
    """A statement about the variable `name`. Sizes and strides are expressions in C++."""
    return _CHECK.format(
        number=number,
        name=name,
        dtype=str(dtype).removeprefix("torch."),
        sizes=", ".join(sizes),
        strides=", ".join(strides),
    )
