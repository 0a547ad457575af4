// Brings the maps to the one layout that the products read.
#include <numeric>

#include "deform_conv2d/columns.cuh"
#include "runtime/bilinear.h"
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
  Spot<T> spot{static_cast<T>(y.tap_position(pixel / x.out_extent, tap / x.kernel)) + dy,
               static_cast<T>(x.tap_position(pixel % x.out_extent, tap % x.kernel)) + dx,
               columns.has_mask ? read(columns.operands.mask, sample, columns.samples) : T(1),
               image};
  const BilinearCell<T> cell = bilinear_cell(spot.y, spot.x, y.extent, x.extent);
  if (!cell.near_map) spot.y = spot.x = Spot<T>::kAway + cell.y_fraction;
  spots[grid_thread()] = spot;
}

}  // namespace deform_conv_cuda_operands

const void* prepare_map(const DeformProblem& problem, FloatBuffer map, int channels, int64_t pixels,
                        Arena& arena, Stream stream) {
  if (problem.channels_last) return map.data;
  const int64_t images = problem.batches * problem.images;
  return with_channels_last(map.dtype, map.data, images, channels, pixels, arena, stream);
}

Columns prepare_columns(const DeformProblem& problem, Arena& arena, Stream stream) {
  using namespace deform_conv_cuda_operands;
  Columns columns{problem};
  columns.input = prepare_map(problem, problem.operands.input, problem.channels(), problem.pixels(),
                              arena, stream);
  columns.input_pixels = problem.pixels(), columns.input_channels = problem.channels();
  columns.to_row_below = int64_t{problem.x.extent} * problem.channels();
  columns.rows = problem.images * problem.out_pixels();
  columns.depth = problem.group_channels * problem.taps();
  columns.samples = problem.offset_groups * problem.taps();
  const int offset_group_channels = problem.channels() / problem.offset_groups;
  columns.by_group_channels = Divisor(problem.group_channels);
  columns.by_offset_group_channels = Divisor(offset_group_channels);
  const int shared_channels = std::gcd(problem.group_channels, offset_group_channels);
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

}  // namespace xla_ops
