// A block multiplies some rows of a group's columns by the weights of a run of its outputs.
#include "deform_conv2d/weights.cuh"

namespace xla_ops {
namespace deform_conv_cuda_forward {

template <typename E, int kStrips, int kWarpsAcross = 1>
using Tile = Operands<E, kStrips, kSampleParts<E>, false, kWarpsAcross>;

template <typename Panels, bool kPacked, typename E = typename Panels::Element>
__global__ void __launch_bounds__(kTileThreads, (kTileBlocks<Panels, kPacked>))
    deform_conv_forward(const __grid_constant__ Columns columns,
                        const __grid_constant__ Weights weights) {
  using T = Compute<E>;
  constexpr int kOutputs = Panels::kColumns;
  Digits<unsigned> block{blockIdx.x};
  const int first_output = kOutputs * block.next(ceil_div(columns.group_outputs, kOutputs));
  const int group = block.next(columns.groups);
  const int64_t first_row =
      int64_t{Panels::kRows} * block.next(ceil_div(columns.rows, Panels::kRows));
  const int64_t batch = block.rest;
  const int rows = lesser<int64_t>(columns.rows - first_row, Panels::kRows);
  const int outputs = lesser(columns.group_outputs - first_output, kOutputs);

  const int64_t matrix = batch * columns.groups + group;
  const int64_t corner = matrix * columns.depth * columns.group_outputs + first_output;
  Product<Panels> product(rows, outputs);
  product.multiply(
      columns.depth, weights.parts<E>(), [&](Panels& panels, int done, int count, int part) {
        fill_panel(panels.right,
                   weights.part<E>(part) + corner + int64_t{done} * columns.group_outputs,
                   columns.group_outputs, count, outputs);
        if (part == 0)
          sample_panel<kPacked>(panels.left, columns, {batch, group, first_row, rows, done, count});
      });

  // Lanes run along what lies side by side in the result.
  const bool last = columns.channels_last;
  const int down = last ? 0 : lane_index() % kWarpRows;
  const int across = last ? lane_index() : lane_index() / kWarpRows;
  const int64_t row = batch * columns.rows + first_row + Panels::warp_top() + down;
  const int first_channel = group * columns.group_outputs + first_output;
  const int64_t origin = columns.place(row / columns.out_pixels(), row % columns.out_pixels(),
                                       first_channel, columns.outputs());
  const int64_t bias = batch * columns.outputs() + first_channel;
  product.for_each_strip([&](Strip<E>& strip, int top, int left) {
    weights.unscale<E>(strip, matrix * columns.group_outputs + first_output + left, outputs - left);
#pragma unroll 2
    for (int i = 0; i < kWarpRows; ++i) {
      const int y = last ? i : down, x = last ? across : across + 2 * i, output = left + x;
      if (top + y >= rows || output >= outputs) break;
      const int64_t step =
          last ? int64_t{i} * columns.outputs() + output : output * columns.out_pixels();
      const T shift = columns.has_bias ? columns.operands.bias.floats().get<T>(bias + output) : 0;
      store_float(columns.output, origin + step, strip.at[y][x] + shift);
    }
  });
}

template <typename Panels, bool kPacked = true>
void launch_tiles(const Columns& columns, Weights weights, Stream stream) {
  const int64_t blocks = columns.batches * ceil_div(columns.rows, Panels::kRows) * columns.groups *
                         ceil_div(columns.group_outputs, Panels::kColumns);
  launch(deform_conv_forward<Panels, kPacked>,
         {blocks, kTileThreads, sizeof(typename Product<Panels>::Shared)}, stream, columns,
         weights);
}

}  // namespace deform_conv_cuda_forward

template <>
void run_cuda(const DeformConv& problem, Stream stream) {
  using namespace deform_conv_cuda_forward;
  Arena arena(problem.workspace);
  const Columns columns = prepare_columns(problem, arena, stream);
  const Weights weights = prepare_weight(columns, false, arena, stream);
  with_product_type(problem, [&]<typename E>() {
    using Narrow = Tile<E, kNarrowStrips>;
    using Wide = Tile<E, kWideStrips<E>>;
    if (!columns.packed) return launch_tiles<Narrow, false>(columns, weights, stream);
    if (problem.group_outputs <= Narrow::kColumns)
      return launch_tiles<Narrow>(columns, weights, stream);
    // Each run of outputs samples the input again, so many outputs take a flatter tile.
    if constexpr (sizeof(E) < 8) {
      using Flat = Tile<E, kWideStrips<E>, 2>;
      if ((problem.group_outputs - 1) % Flat::kColumns >= Wide::kColumns)
        return launch_tiles<Flat>(columns, weights, stream);
    }
    launch_tiles<Wide>(columns, weights, stream);
  });
}

}  // namespace xla_ops
