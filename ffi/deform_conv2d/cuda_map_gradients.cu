// The gradients of the input, offset and mask. A block multiplies 128 rows of the output's gradient
// by a group's weights, which gives the gradient of a tile of the columns. It then hands that
// straight to the pixels, offsets and masks that the tile was sampled from.
#include "deform_conv2d/gradients.cuh"
#include "deform_conv2d/weights.cuh"
#include "runtime/layout.cuh"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace deform_conv_cuda_map_gradients {

// Half as wide as the other products, which leaves registers for the handing on.
template <typename E>
using Panels = Operands<E, kWideStrips<E> / 2, 1, false>;

template <typename T>
struct Sums {
  Scatter<T> input, offset, mask;
};

// One warp's strip, of which a lane takes kWidth columns of a row at a time.
template <int kWidth, typename E, typename T>
__device__ void hand_on(const Strip<E>& strip, const Columns& columns, const Window& window,
                        const Sums<T>& sums) {
  constexpr int kAcross = kStripColumns / kWidth;
  const int across = lane_index() % kAcross * kWidth;
  const int lanes_of_a_spot = lesser(columns.run / kWidth, kAcross);
  const Column column =
      columns.column(window.group, window.first_column + lesser(across, window.columns - 1));
  const Spot<T>* spots = columns.spots_of<T>(window.batch, column.sample) + window.first_row;
  const int64_t origin = columns.origin(window.batch, column.channel);
  const bool has_slopes = sums.offset.is_wanted() || sums.mask.is_wanted();
  const auto spot_of = [&](int row) {
    return row < window.rows && across < window.columns ? spots[row] : Spot<T>{};
  };
  Spot<T> next = spot_of(lane_index() / kAcross);
#pragma unroll 1
  for (int first = 0; first < window.rows; first += kWarpSize / kAcross) {
    const int row = first + lane_index() / kAcross;
    const bool inside = row < window.rows && across < window.columns;
    const Spot<T> spot = next;
    const Cell<T> cell(columns, spot, origin);
    // These loads are on their way during the atomics.
    next = spot_of(row + kWarpSize / kAcross);
    Pack<Stored<E>, kWidth> corners[4];
    if (has_slopes) cell.load(corners, columns);
    if (sums.input.is_wanted()) {
      const int lane = lane_index() & (lanes_of_a_spot - 1);
      const Elements mine = sums.input.template elements<kWidth>(lane, lanes_of_a_spot);
      const int shift = mine.first - lane * kWidth;
      const auto pull = load_spaced<kWidth>(&strip.at[row][across + shift], mine.step);
#pragma unroll 1
      for (int corner = 0; corner < 4; ++corner) {
        const T weight = cell.share(corner) * spot.mask;
        if (!cell.on_map(columns, corner) || weight == 0) continue;
        T terms[kWidth];
#pragma unroll
        for (int i = 0; i < kWidth; ++i) terms[i] = weight * pull.at[i];
        sums.input.add(cell.place(columns, corner) + shift, terms, mine.step);
      }
    }
    if (!has_slopes) continue;

    const Pack<T, kWidth> grad = load_pack<kWidth>(&strip.at[row][across]);
    T value = 0, down = 0, right = 0;
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      T dot = 0;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) dot += grad.at[i] * static_cast<T>(corners[corner].at[i]);
      value += cell.share(corner) * dot;
      down += cell.column_share(corner) * (corner / 2 ? dot : -dot);
      right += cell.row_share(corner) * (corner % 2 ? dot : -dot);
    }
    for (int flip = 1; flip < lanes_of_a_spot; flip *= 2) {
      value += __shfl_xor_sync(kAllLanes, value, flip);
      down += __shfl_xor_sync(kAllLanes, down, flip);
      right += __shfl_xor_sync(kAllLanes, right, flip);
    }
    if (!inside || (lane_index() & (lanes_of_a_spot - 1)) != 0) continue;
    const int64_t image = window.batch * columns.images + spot.image;
    const int64_t pixel = window.first_row + row - spot.image * columns.out_pixels();
    const int64_t at = columns.place(image, pixel, 2 * column.sample, 2 * columns.samples);
    if (sums.offset.is_wanted()) {
      sums.offset.add(at, down * spot.mask);
      sums.offset.add(at + (columns.channels_last ? 1 : columns.out_pixels()), right * spot.mask);
    }
    if (sums.mask.is_wanted())
      sums.mask.add(columns.place(image, pixel, column.sample, columns.samples), value);
  }
}

template <typename E>
__global__ void __launch_bounds__(kTileThreads, sizeof(E) == 8 ? 1 : 2)
    deform_conv_map_gradients(const __grid_constant__ Columns columns,
                              const Stored<E>* __restrict__ grad, Weights weights,
                              const __grid_constant__ Sums<Compute<E>> sums, bool packed) {
  constexpr int kColumns = Panels<E>::kColumns;
  Digits<unsigned> block{blockIdx.x};
  const int first_column = kColumns * block.next(ceil_div(columns.depth, kColumns));
  const int group = block.next(columns.groups);
  const int64_t first_row = int64_t{kTileRows} * block.next(ceil_div(columns.rows, kTileRows));
  const int64_t batch = block.rest;
  const int rows = lesser<int64_t>(columns.rows - first_row, kTileRows);
  const int width = lesser(columns.depth - first_column, kColumns);

  Product<Panels<E>> product(rows, width);
  product.multiply(
      columns.group_outputs, weights.parts<E>(),
      [&](Panels<E>& panels, int done, int count, int part) {
        const int64_t outputs = columns.outputs(), output = group * columns.group_outputs + done;
        if (part == 0)
          fill_panel(panels.left[0], grad + (batch * columns.rows + first_row) * outputs + output,
                     outputs, rows, count);
        fill_panel(
            panels.right,
            weights.part<E>(part) + (batch * outputs + output) * columns.depth + first_column,
            columns.depth, count, width);
      });
  product.for_each_strip([&](Strip<E>& strip, int top, int left) {
    weights.unscale<E>(strip,
                       (batch * columns.groups + group) * columns.depth + first_column + left,
                       width - left);
    const Window window{batch,
                        group,
                        first_row + top,
                        lesser(rows - top, kWarpRows),
                        first_column + left,
                        lesser(width - left, kStripColumns)};
    if (packed)
      hand_on<16 / sizeof(Compute<E>), E>(strip, columns, window, sums);
    else
      hand_on<1, E>(strip, columns, window, sums);
  });
}

}  // namespace deform_conv_cuda_map_gradients

void map_gradients(const Columns& columns, const void* grad, const DeformArrays& gradients,
                   Arena arena, Stream stream) {
  using namespace deform_conv_cuda_map_gradients;
  const Weights weights = prepare_weight(columns, true, arena, stream);
  const int64_t images = columns.batches * columns.images;
  const int64_t elements = images * columns.channels() * columns.pixels();
  const int64_t samples = columns.batches * columns.samples * columns.rows;
  const auto target = [&](FloatBuffer array, int64_t count, int64_t most_terms) {
    return ScatterTarget{array.dtype, array.data, count, columns.deterministic, most_terms};
  };
  ScatterTarget input = target(gradients.input, elements, columns.out_pixels() * columns.taps());
  const bool turns_input = gradients.input && !columns.channels_last;
  if (turns_input) input.data = arena.take<char>(elements * bytes_of(input.dtype));
  const ScatterTarget offset = target(gradients.offset, 2 * samples, columns.channels());
  const ScatterTarget mask = target(gradients.mask, samples, columns.channels());

  with_product_type(columns, [&]<typename E>() {
    using T = Compute<E>;
    Sums<T> sums{begin_scatter<T>(input, arena, stream), begin_scatter<T>(offset, arena, stream),
                 begin_scatter<T>(mask, arena, stream)};
    const bool packed = columns.run * sizeof(T) >= 16 && is_aligned(columns.input, 16) &&
                        is_aligned(sums.input.sums, 16);
    const int64_t blocks = columns.batches * ceil_div(columns.rows, kTileRows) * columns.groups *
                           ceil_div(columns.depth, Panels<E>::kColumns);
    do {
      launch(deform_conv_map_gradients<E>,
             {blocks, kTileThreads, sizeof(typename Product<Panels<E>>::Shared)}, stream, columns,
             static_cast<const Stored<E>*>(grad), weights, sums, packed);
    } while (sums.input.next_pass() + sums.offset.next_pass() + sums.mask.next_pass() > 0);
    finish_scatter(input, sums.input, stream);
    finish_scatter(offset, sums.offset, stream);
    finish_scatter(mask, sums.mask, stream);
  });
  if (!turns_input) return;
  transpose(input.dtype, input.data, gradients.input.data, images, columns.pixels(),
            columns.channels(), stream);
}

}  // namespace xla_ops
