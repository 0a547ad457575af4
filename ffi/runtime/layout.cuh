// Copies between layouts on the device.
#pragma once

#include "runtime/launch.cuh"

namespace xla_ops {

// [count, rows, columns] -> [count, columns, rows].
void transpose(DType dtype, const void* from, void* to, int64_t count, int64_t rows,
               int64_t columns, Stream stream);

// A copy in the arena of [images, channels, pixels], with channels last.
inline void* with_channels_last(DType dtype, const void* from, int64_t images, int64_t channels,
                                int64_t pixels, Arena& arena, Stream stream) {
  void* copy = arena.take<char>(images * channels * pixels * bytes_of(dtype));
  transpose(dtype, from, copy, images, channels, pixels, stream);
  return copy;
}

}  // namespace xla_ops
