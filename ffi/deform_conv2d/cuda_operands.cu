// Brings the operands to the one layout and type that the products read.
#include <numeric>

#include "deform_conv2d/columns.cuh"
#include "runtime/layout.cuh"

namespace xla_ops {
namespace deform_conv_cuda_operands {

template <typename T>
__global__ void locate_spots(const __grid_constant__ Columns columns, Spot<T>* __restrict__ spots) {
  Digits<int64_t> index{grid_thread()};
  const int pixel = index.next(columns.out_pixels()), image = index.next(columns.images);
  const int sample = index.next(columns.samples), tap = sample % columns.taps();
  if (index.rest >= columns.batches) return;
  const auto read = [&](FloatBuffer array, int channel, int channels) {
    const int64_t at = columns.place(index.rest * columns.images + image, pixel, channel, channels);
    return array.floats().get<T>(at);
  };
  const ConvAxis &y = columns.y, &x = columns.x;
  const T dy = read(columns.operands.offset, 2 * sample, 2 * columns.samples);
  const T dx = read(columns.operands.offset, 2 * sample + 1, 2 * columns.samples);
  spots[grid_thread()] = {
      static_cast<T>(y.tap_position(pixel / x.out_extent, tap / x.kernel)) + dy,
      static_cast<T>(x.tap_position(pixel % x.out_extent, tap % x.kernel)) + dx,
      columns.has_mask ? read(columns.operands.mask, sample, columns.samples) : T(1), image};
}

__global__ void widen(AnyFloats from, float* __restrict__ to, int64_t count) {
  if (grid_thread() < count) to[grid_thread()] = from.get<float>(grid_thread());
}

template <typename T>
__global__ void reorder_weight(const __grid_constant__ Columns columns, bool by_output,
                               FloatBuffer to, int64_t count) {
  if (grid_thread() >= count) return;
  Digits<int64_t> index{grid_thread()};
  int output = by_output ? 0 : index.next(columns.group_outputs);
  const int channel = index.next(columns.group_channels), tap = index.next(columns.taps());
  if (by_output) output = index.next(columns.group_outputs);
  const int64_t from = (index.rest * columns.group_outputs + output) * columns.depth +
                       channel * columns.taps() + tap;
  store_float(to, grid_thread(), columns.operands.weight.floats().get<T>(from));
}

}  // namespace deform_conv_cuda_operands

const void* prepare_map(const DeformProblem& problem, FloatBuffer map, int channels, int64_t pixels,
                        Arena& arena, Stream stream) {
  using namespace deform_conv_cuda_operands;
  const int64_t images = problem.batches * problem.images, count = images * channels * pixels;
  if (!problem.channels_last)
    map.data = with_channels_last(map.dtype, map.data, images, channels, pixels, arena, stream);
  if (map.dtype == stored_type(problem)) return map.data;
  float* wide = arena.take<float>(count);
  launch(widen, thread_each(count), stream, map.floats(), wide, count);
  return wide;
}

Columns prepare_columns(const DeformProblem& problem, Arena& arena, Stream stream) {
  using namespace deform_conv_cuda_operands;
  Columns columns{problem};
  columns.input = prepare_map(problem, problem.operands.input, problem.channels(), problem.pixels(),
                              arena, stream);
  columns.rows = problem.images * problem.out_pixels();
  columns.depth = problem.group_channels * problem.taps();
  columns.samples = problem.offset_groups * problem.taps();
  columns.offset_group_channels = problem.channels() / problem.offset_groups;
  const int shared_channels = std::gcd(problem.group_channels, columns.offset_group_channels);
  columns.run = shared_channels & -shared_channels;
  columns.packed =
      columns.run * bytes_of(stored_type(problem)) >= 16 && is_aligned(columns.input, 16);
  with_float_type(stored_type(problem), [&]<typename S>() {
    using T = Compute<S>;
    const int64_t count = problem.batches * columns.samples * columns.rows;
    Spot<T>* spots = arena.take<Spot<T>>(count);
    launch(locate_spots<T>, thread_each(count), stream, columns, spots);
    columns.spots = spots;
  });
  return columns;
}

const void* prepare_weight(const Columns& columns, bool by_output, Arena& arena, Stream stream) {
  using namespace deform_conv_cuda_operands;
  const int64_t count = columns.batches * columns.outputs() * columns.depth;
  const DType dtype = stored_type(columns);
  const FloatBuffer to{arena.take<char>(count * bytes_of(dtype)), dtype};
  launch(dtype == DType::kF64 ? reorder_weight<double> : reorder_weight<float>, thread_each(count),
         stream, columns, by_output, to, count);
  return to.data;
}

}  // namespace xla_ops
