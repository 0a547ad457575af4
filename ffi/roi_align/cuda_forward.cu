// A block takes a run of one box's bins and a run of channels. It merges the samples of each row
// and column of bins into taps once, and its threads then run along channels, 16 bytes each.
#include "roi_align/problem.h"
#include "roi_align/taps.cuh"
#include "runtime/layout.cuh"

namespace xla_ops {
namespace {

constexpr int kThreads = 256, kBins = 64, kPacks = 32, kTaps = 16;
// The rows and columns that a run of bins can lie in.
constexpr int kLines = kBins + 2;

template <typename T>
struct Line {
  int count;  // Above kTaps if they do not fit.
  int pixels[kTaps];
  T weights[kTaps];

  __device__ void merge(const AxisSamples<T>& axis, int bin) {
    int used = 0;
    visit_taps(axis, bin, [&](int pixel, T weight) {
      if (used > kTaps) return;
      // Samples move one way, so a pixel that was seen before is among the last few.
      for (int i = used - 1; i >= greater(used - 3, 0); --i) {
        if (pixels[i] != pixel) continue;
        weights[i] += weight;
        return;
      }
      if (used < kTaps) pixels[used] = pixel, weights[used] = weight;
      ++used;
    });
    count = used;
  }
};

template <typename S, int kWidth>
struct Shared {
  Line<Compute<S>> lines[kLines];
  // Results on their way from threads along channels to memory along bins.
  S turned[kWidth][kPacks][kBins + 1];
};

// kWidth channels of one image.
template <typename S, int kWidth>
struct Source {
  using T = Compute<S>;
  const S* data;
  int width, pixel_stride;

  __device__ Pack<S, kWidth> load(int y, int x) const {
    return load_pack<kWidth>(data + int64_t{y * width + x} * pixel_stride);
  }

  __device__ static void add(T (&sums)[kWidth], T weight, const Pack<S, kWidth>& pack) {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) sums[i] += weight * static_cast<T>(pack.at[i]);
  }

  __device__ void add_taps(T (&sums)[kWidth], const Line<T>& row, const Line<T>& column) const {
    constexpr int kInFlight = 4;
    const int rows = row.count, columns = column.count;
    for (int first = 0; first < columns; first += kInFlight) {
      for (int i = 0; i < rows; ++i) {
        Pack<S, kWidth> packs[kInFlight];
#pragma unroll
        for (int j = 0; j < kInFlight; ++j) {
          if (first + j < columns) packs[j] = load(row.pixels[i], column.pixels[first + j]);
        }
#pragma unroll
        for (int j = 0; j < kInFlight; ++j) {
          if (first + j < columns) add(sums, row.weights[i] * column.weights[first + j], packs[j]);
        }
      }
    }
  }

  // For a bin with too many taps to list. Summing by rows keeps its rounding error small.
  __device__ void add_samples(T (&sums)[kWidth], const RoiProblem& problem, const Box<T>& box,
                              int row, int column) const {
    const AxisSamples<T> columns = column_samples(problem, box);
    const SampleRange range = columns.samples_to_visit(column);
    visit_taps(row_samples(problem, box), row, [&](int y, T row_weight) {
      T line[kWidth] = {};
      visit_taps(columns, column, range, [&](int x, T weight) { add(line, weight, load(y, x)); });
#pragma unroll
      for (int i = 0; i < kWidth; ++i) sums[i] += row_weight * line[i];
    });
  }
};

// `planar` says that the maps have channels first, so threads run along bins and kWidth is 1.
template <typename S, int kWidth>
__global__ void __launch_bounds__(kThreads, 2)
    roi_align_forward(const __grid_constant__ RoiProblem problem, bool planar, int bins_per_block) {
  using T = Compute<S>;
  auto& shared = shared_memory<Shared<S, kWidth>>();
  Digits<unsigned> block{blockIdx.x};
  const int first_bin = bins_per_block * block.next(ceil_div(problem.bins(), bins_per_block));
  const int first_channel =
      kPacks * kWidth * block.next(ceil_div(problem.channels, kPacks * kWidth));
  const int bins = lesser(problem.bins() - first_bin, bins_per_block);
  const int packs = lesser((problem.channels - first_channel) / kWidth, kPacks);
  const Box<T> box = read_box<T>(problem, block.rest);
  const bool on_map = box.kind == BoxKind::kOnMap;

  const int width = problem.pooled_width, top = first_bin / width;
  const int columns = lesser(width, bins), rows = (first_bin + bins - 1) / width - top + 1;
  if (const int line = block_thread(); on_map && line < columns + rows) {
    const bool is_column = line < columns;
    shared.lines[line].merge(is_column ? column_samples(problem, box) : row_samples(problem, box),
                             is_column ? (first_bin + line) % width : top + line - columns);
  }
  __syncthreads();

  const FeatureMap& map = problem.maps[box.map];
  const S* image = static_cast<const S*>(map.data) + box.image * problem.channels * map.pixels();
  S* pooled = static_cast<S*>(problem.pooled) + block.rest * problem.pooled_per_box();
  for (int item = block_thread(); item < bins * packs; item += kThreads) {
    const int slow = item / (planar ? bins : packs), fast = item - slow * (planar ? bins : packs);
    const int pack = planar ? slow : fast, place = planar ? fast : slow;
    const int channel = first_channel + pack * kWidth, bin = first_bin + place;
    T sums[kWidth];
#pragma unroll
    for (int i = 0; i < kWidth; ++i) sums[i] = box.fill();
    if (on_map) {
      const Source<S, kWidth> source{image + channel * (planar ? map.pixels() : 1), map.width,
                                     planar ? 1 : problem.channels};
      const Line<T>&row = shared.lines[columns + bin / width - top],
            &column = shared.lines[place % width];
      if (row.count <= kTaps && column.count <= kTaps)
        source.add_taps(sums, row, column);
      else
        source.add_samples(sums, problem, box, bin / width, bin % width);
    }
    if (problem.channels_last) {
      store_pack(pooled + int64_t{bin} * problem.channels + channel, sums);
    } else {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) shared.turned[i][pack][place] = S(sums[i]);
    }
  }
  if (problem.channels_last) return;

  __syncthreads();
  for (int channel = warp_index(); channel < packs * kWidth; channel += kThreads / kWarpSize) {
    S* run = pooled + int64_t{first_channel + channel} * problem.bins() + first_bin;
    for (int place = lane_index(); place < bins; place += kWarpSize) {
      run[place] = shared.turned[channel % kWidth][channel / kWidth][place];
    }
  }
}

template <typename S, int kWidth>
void launch_forward(const RoiProblem& problem, bool planar, Stream stream) {
  const int64_t runs = ceil_div(problem.bins(), kBins);
  const int64_t blocks = problem.boxes() * runs * ceil_div(problem.channels, kPacks * kWidth);
  launch(roi_align_forward<S, kWidth>, {blocks, kThreads, sizeof(Shared<S, kWidth>)}, stream,
         problem, planar, static_cast<int>(ceil_div(problem.bins(), runs)));
}

// Points the problem at copies of its maps with channels last, if the boxes repay that.
template <typename S>
bool try_turning_maps(RoiProblem& problem, Stream stream) {
  int64_t pixels = 0;
  for (int i = 0; i < problem.map_count; ++i)
    pixels += problem.all_images() * problem.maps[i].pixels();
  Arena arena(problem.workspace);
  if (problem.channels < 16 || pixels > 4 * problem.boxes() * problem.bins() ||
      !arena.has_room(pixels * problem.channels * sizeof(S), problem.map_count)) {
    return false;
  }
  for (FeatureMap& map : std::span(problem.maps, problem.map_count)) {
    map.data = with_channels_last<S>(problem.dtype, map.data, problem.all_images(),
                                     problem.channels, map.pixels(), arena, stream);
  }
  return true;
}

}  // namespace

template <>
void run_cuda(const RoiAlign& given, Stream stream) {
  RoiProblem problem = given;
  with_float_type(problem.dtype, [&]<typename S>() {
    constexpr int kWidth = 16 / sizeof(S);
    const bool planar = !problem.channels_last && !try_turning_maps<S>(problem, stream);
    bool packed = !planar && problem.channels % kWidth == 0 && is_aligned(problem.pooled, 16);
    for (int i = 0; i < problem.map_count; ++i) packed &= is_aligned(problem.maps[i].data, 16);
    if (packed)
      launch_forward<S, kWidth>(problem, planar, stream);
    else
      launch_forward<S, 1>(problem, planar, stream);
  });
}

}  // namespace xla_ops
