// What the CPU and CUDA handlers share. Nothing here comes from xla-ops.
#pragma once

#include <initializer_list>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Floats = ffi::Buffer<ffi::F32>;
using Results = ffi::Result<Floats>;

// A stored program reaches a handler without Python's checks. Every axis but the last is a batch.
inline ffi::Error check_rows(const Floats& weight, std::initializer_list<Floats> arrays) {
  for (const Floats& array : arrays) {
    const auto shape = array.dimensions();
    if (shape.size() == 0 || static_cast<size_t>(shape.back()) != weight.element_count() ||
        array.element_count() != arrays.begin()->element_count()) {
      return ffi::Error::InvalidArgument("rms_norm: the rows must be as long as the weight");
    }
  }
  return ffi::Error::Success();
}
