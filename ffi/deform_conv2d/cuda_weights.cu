#include "deform_conv2d/weights.cuh"

namespace xla_ops {
namespace deform_conv_cuda_weights {

// The matrices of all groups of all batches.
struct Matrices {
  AnyFloats weight;
  bool by_output;
  int rows, columns, depth, outputs, channels, taps;

  template <typename T>
  __device__ T at(int64_t matrix, int row, int column) const {
    const int output = by_output ? row : column, step = by_output ? column : row;
    const int tap = step / channels, channel = step - tap * channels;
    return weight.get<T>((matrix * outputs + output) * depth + channel * taps + tap);
  }
};

// A warp takes a column, and brings its largest finite weight to [2^14, 2^15).
__global__ void find_exponents(Matrices matrices, int8_t* exponents, int64_t count) {
  const int64_t index = grid_thread() / kWarpSize;
  if (index >= count) return;
  Digits<int64_t> place{index};
  const int column = place.next(matrices.columns);
  float largest = 0;
  for (int64_t row = lane_index(); row < matrices.rows; row += kWarpSize) {
    const float size = std::fabs(matrices.at<float>(place.rest, row, column));
    if (size < kInfinity<float>) largest = greater(largest, size);
  }
  for (int flip = kWarpSize / 2; flip > 0; flip /= 2)
    largest = greater(largest, __shfl_xor_sync(kAllLanes, largest, flip));
  if (lane_index() == 0) exponents[index] = lesser(14 + 127 - (bits_as<int>(largest) >> 23), 126);
}

template <typename S>
__global__ void reorder_weight(Matrices matrices, Weights to, int64_t count) {
  const int64_t index = grid_thread();
  if (index >= count) return;
  Digits<int64_t> place{index};
  const int column = place.next(matrices.columns), row = place.next(matrices.rows);
  Compute<S> value = matrices.at<Compute<S>>(place.rest, row, column);
  if constexpr (sizeof(S) == 2) {
    if (to.exponents) value *= power_of_two(to.exponents[place.rest * matrices.columns + column]);
    if (to.rest) static_cast<S*>(to.rest)[index] = S(rest_of<S>(value));
  }
  static_cast<S*>(to.nearest)[index] = S(value);
}

}  // namespace deform_conv_cuda_weights

Weights prepare_weight(const Columns& columns, bool by_output, Arena& arena, Stream stream) {
  using namespace deform_conv_cuda_weights;
  const int depth = columns.depth, outputs = columns.group_outputs;
  const Matrices matrices{
      columns.operands.weight.floats(), by_output,     by_output ? outputs : depth,
      by_output ? depth : outputs,      depth,         outputs,
      columns.group_channels,           columns.taps()};
  const int64_t all_columns = columns.batches * columns.groups * matrices.columns;
  const int64_t count = all_columns * matrices.rows;
  Weights weights{};
  with_float_type(stored_type(columns), [&]<typename S>() {
    weights.nearest = arena.take<S>(count);
    if (sizeof(S) == 2 && matrices.weight.dtype != stored_type(columns))
      weights.rest = arena.take<S>(count);
    if (std::is_same_v<S, Float16> && weights.rest) {
      weights.exponents = arena.take<int8_t>(all_columns);
      launch(find_exponents, thread_each(all_columns * kWarpSize), stream, matrices,
             weights.exponents, all_columns);
    }
    launch(reorder_weight<S>, thread_each(count), stream, matrices, weights, count);
  });
  return weights;
}

}  // namespace xla_ops
