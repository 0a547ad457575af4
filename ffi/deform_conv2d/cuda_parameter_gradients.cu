// The gradients of the weight and bias, which are sums over all rows. Several blocks share the
// rows, and their partial sums are then added in order, so both are always repeatable.
#include "deform_conv2d/gradients.cuh"

namespace xla_ops {
namespace deform_conv_cuda_parameter_gradients {

// xla_ops/_ops/deform_conv2d/workspace.py sizes the partial sums by these.
constexpr int kFewestRowsToShare = 256, kBlocksToFillCard = 512, kMostBiasShares = 256;

template <typename E, int kStrips>
using Panels = Operands<E, kStrips, kSampleParts<E>, true>;

struct Shares {
  int count;
  int64_t rows_each;

  Shares(int64_t rows, int64_t wanted)
      : count(greater<int64_t>(lesser(wanted, ceil_div(rows, kFewestRowsToShare)), 1)),
        rows_each(ceil_div(rows, count)) {}
};

// `partial` is [shares, batches, groups, depth, group_outputs].
template <typename E, int kStrips, bool kPacked>
__global__ void __launch_bounds__(kTileThreads, (kTileBlocks<Panels<E, kStrips>, kPacked>))
    deform_conv_weight_gradient(const __grid_constant__ Columns columns,
                                const Stored<E>* __restrict__ grad, Shares shares,
                                Compute<E>* __restrict__ partial) {
  constexpr int kOutputs = Panels<E, kStrips>::kColumns;
  Digits<unsigned> block{blockIdx.x};
  const int first_output = kOutputs * block.next(ceil_div(columns.group_outputs, kOutputs));
  const int first_column = kTileRows * block.next(ceil_div(columns.depth, kTileRows));
  const int group = block.next(columns.groups);
  const int64_t share = block.next(shares.count), batch = block.rest;
  const int width = lesser(columns.depth - first_column, kTileRows);
  const int outputs = lesser(columns.group_outputs - first_output, kOutputs);
  const int64_t first_row = share * shares.rows_each;

  Product<Panels<E, kStrips>> product(width, outputs);
  const int64_t rows = lesser(columns.rows - first_row, shares.rows_each);
  product.multiply(rows, 1, [&](Panels<E, kStrips>& panels, int64_t done, int count, int) {
    const int64_t line = (batch * columns.rows + first_row + done) * columns.groups + group;
    fill_panel(panels.right, grad + line * columns.group_outputs + first_output, columns.outputs(),
               count, outputs);
    sample_panel<kPacked>(panels.left, columns,
                          {batch, group, first_row + done, count, first_column, width});
  });

  const int64_t matrix = (share * columns.batches + batch) * columns.groups + group;
  partial += (matrix * columns.depth + first_column) * columns.group_outputs + first_output;
  product.for_each_strip([&](const Strip<E>& strip, int top, int left) {
    const int output = left + lane_index();
    for (int i = 0; i < lesser(width - top, kWarpRows) && output < outputs; ++i) {
      partial[int64_t{top + i} * columns.group_outputs + output] = strip.at[i][lane_index()];
    }
  });
}

template <typename T>
__global__ void add_weight_shares(const __grid_constant__ Columns columns,
                                  const T* __restrict__ partial, int shares, FloatBuffer gradient,
                                  int64_t count) {
  if (grid_thread() >= count) return;
  T sum = 0;
  for (int share = 0; share < shares; ++share) sum += partial[share * count + grid_thread()];
  Digits<int64_t> index{grid_thread()};
  const int output = index.next(columns.group_outputs);
  const int channel = index.next(columns.group_channels), tap = index.next(columns.taps());
  const int64_t line = index.rest * columns.group_outputs + output;
  store_float(gradient, line * columns.depth + channel * columns.taps() + tap, sum);
}

template <typename T>
using WarpSums = T[kTileThreads / kWarpSize][kWarpSize];

// [batches, rows, width] -> [batches, shares, width]. A block takes one share of 32 columns.
template <typename T>
__global__ void __launch_bounds__(kTileThreads)
    add_rows(AnyFloats from, int64_t rows, int width, Shares shares, FloatBuffer to) {
  constexpr int kWarps = kTileThreads / kWarpSize;
  auto& sums = shared_memory<WarpSums<T>>();
  Digits<unsigned> block{blockIdx.x};
  const int column = kWarpSize * block.next(ceil_div(width, kWarpSize)) + lane_index();
  const int64_t share = block.next(shares.count), batch = block.rest;
  const int64_t end = column < width ? lesser((share + 1) * shares.rows_each, rows) : 0;
  T sum = 0;
  for (int64_t row = share * shares.rows_each + warp_index(); row < end; row += kWarps) {
    sum += from.get<T>((batch * rows + row) * width + column);
  }
  sums[warp_index()][lane_index()] = sum;
  __syncthreads();
  if (warp_index() != 0 || column >= width) return;
  for (int warp = 1; warp < kWarps; ++warp) sum += sums[warp][lane_index()];
  store_float(to, (batch * shares.count + share) * width + column, sum);
}

template <typename T>
void bias_gradient(const Columns& columns, AnyFloats grad, FloatBuffer gradient, Arena& arena,
                   Stream stream) {
  const int width = columns.outputs();
  const auto add = [&](AnyFloats from, int64_t rows, Shares shares, FloatBuffer to) {
    const int64_t blocks = columns.batches * shares.count * ceil_div(width, kWarpSize);
    launch(add_rows<T>, {blocks, kTileThreads, sizeof(WarpSums<T>)}, stream, from, rows, width,
           shares, to);
  };
  const Shares shares(columns.rows, kMostBiasShares);
  const FloatBuffer partial{arena.take<T>(columns.batches * shares.count * width),
                            sizeof(T) == 8 ? DType::kF64 : DType::kF32};
  add(grad, columns.rows, shares, partial);
  add(partial.floats(), shares.count, Shares(shares.count, 1), gradient);
}

}  // namespace deform_conv_cuda_parameter_gradients

void parameter_gradients(const Columns& columns, const void* grad, const DeformArrays& gradients,
                         Arena arena, Stream stream) {
  using namespace deform_conv_cuda_parameter_gradients;
  with_product_type(columns, [&]<typename E>() {
    using T = Compute<E>;
    if (gradients.bias)
      bias_gradient<T>(columns, {grad, stored_type(columns)}, gradients.bias, arena, stream);
    const int64_t count = columns.batches * columns.outputs() * columns.depth;
    if (count == 0 || !gradients.weight) return;
    const auto run = [&]<int kStrips, bool kPacked = true>() {
      const int64_t tiles = columns.batches * columns.groups * ceil_div(columns.depth, kTileRows) *
                            ceil_div(columns.group_outputs, Panels<E, kStrips>::kColumns);
      const Shares shares(columns.rows,
                          (kStrips == kNarrowStrips && sizeof(E) == 4 ? 3 * kBlocksToFillCard / 4
                                                                      : kBlocksToFillCard) /
                              tiles);
      T* partial = arena.take<T>(shares.count * count);
      launch(deform_conv_weight_gradient<E, kStrips, kPacked>,
             {tiles * shares.count, kTileThreads,
              sizeof(typename Product<Panels<E, kStrips>>::Shared)},
             stream, columns, static_cast<const Stored<E>*>(grad), shares, partial);
      launch(add_weight_shares<T>, thread_each(count), stream, columns, partial, shares.count,
             gradients.weight, count);
    };
    if (!columns.packed)
      run.template operator()<kNarrowStrips, false>();
    else if (columns.group_outputs <= Panels<E, kNarrowStrips>::kColumns)
      run.template operator()<kNarrowStrips>();
    else
      run.template operator()<kWideStrips<E>>();
  });
}

}  // namespace xla_ops
