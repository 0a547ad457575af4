// A block takes a run of one box's bins and a run of channels. It merges the samples of each row
// and column of bins into taps once, and its threads then run along channels, 16 bytes each.
#include "roi_align/few_channels.cuh"
#include "roi_align/taps.cuh"

namespace xla_ops {
namespace roi_align_cuda_forward {

constexpr int kThreads = 256, kPacks = 32;

template <typename S, int kWidth>
struct Shared {
  Lines<Compute<S>> lines;
  // Results on their way from threads along channels to memory along bins.
  S turned[kWidth][kPacks][kMostBins + 1];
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

  template <int kColumns>
  __device__ void add_columns(T (&sums)[kWidth], const Line<T>& row, const Line<T>& column,
                              int first) const {
    const S* tops[kColumns];
    T weights[kColumns];
#pragma unroll
    for (int j = 0; j < kColumns; ++j) {
      tops[j] = data + int64_t{column.pixels[first + j]} * pixel_stride;
      weights[j] = column.weights[first + j];
    }
    const int rows = row.count;
#pragma unroll 1
    for (int i = 0; i < rows; ++i) {
      const int64_t down = int64_t{row.pixels[i] * width} * pixel_stride;
      Pack<S, kWidth> packs[kColumns];
#pragma unroll
      for (int j = 0; j < kColumns; ++j) packs[j] = load_pack<kWidth>(tops[j] + down);
#pragma unroll
      for (int j = 0; j < kColumns; ++j) add(sums, row.weights[i] * weights[j], packs[j]);
    }
  }

  // Two samples a side, the usual number, read two to four columns.
  __device__ void add_taps(T (&sums)[kWidth], const Line<T>& row, const Line<T>& column) const {
    const int columns = column.count;
#pragma unroll 1
    for (int first = 0; first < columns; first += 4) {
      const int left = columns - first;
      if (left >= 4)
        add_columns<4>(sums, row, column, first);
      else if (left == 3)
        add_columns<3>(sums, row, column, first);
      else if (left == 2)
        add_columns<2>(sums, row, column, first);
      else
        add_columns<1>(sums, row, column, first);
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

// The maps have channels last.
template <typename S, int kWidth>
__global__ void __launch_bounds__(kThreads, tuned_for_hopper(sizeof(S) == 4 && kWidth > 1 ? 4
                                                             : sizeof(S) < 8              ? 3
                                                                                          : 2))
    roi_align_forward(const __grid_constant__ RoiProblem problem, BoxParts parts) {
  using T = Compute<S>;
  auto& shared = shared_memory<Shared<S, kWidth>>();
  const BoxPart part = parts.mine(problem);
  const int first_bin = part.first_bin, first_channel = part.first_channel;
  const int bins = part.bins, packs = part.channels / kWidth, width = problem.pooled_width;
  const Box<T> box = read_box<T>(problem, part.box);
  const bool on_map = box.kind == BoxKind::kOnMap;
  if (on_map) shared.lines.merge(problem, box, part);
  __syncthreads();

  const FeatureMap& map = problem.maps[box.map];
  const S* image = static_cast<const S*>(map.data) + box.image * problem.channels * map.pixels();
  S* pooled = static_cast<S*>(problem.pooled) + part.box * problem.pooled_per_box();
  const int map_width = map.width;
  for_each_cell<kThreads>(bins, packs, [&](int place, int pack) {
    const int channel = first_channel + pack * kWidth, bin = first_bin + place;
    T sums[kWidth];
#pragma unroll
    for (int i = 0; i < kWidth; ++i) sums[i] = box.fill();
    if (on_map) {
      const Source<S, kWidth> source{image + channel, map_width, problem.channels};
      const Line<T>& row = shared.lines.row(place);
      const Line<T>& column = shared.lines.column(place);
      if (row.fits() && column.fits())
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
  });
  if (problem.channels_last) return;

  __syncthreads();
  const int place = block_thread() % kMostBins;
  const int64_t plane = problem.bins();
  if (place >= bins) return;
#pragma unroll 1
  for (int pack = block_thread() / kMostBins; pack < packs; pack += kThreads / kMostBins) {
    S* result = pooled + (first_channel + pack * kWidth) * plane + (first_bin + place);
#pragma unroll
    for (int i = 0; i < kWidth; ++i) result[i * plane] = shared.turned[i][pack][place];
  }
}

template <typename S, int kWidth>
void launch_forward(const RoiProblem& problem, Stream stream) {
  const BoxParts parts(problem, kPacks * kWidth);
  launch(roi_align_forward<S, kWidth>, {parts.blocks(problem), kThreads, sizeof(Shared<S, kWidth>)},
         stream, problem, parts);
}

}  // namespace roi_align_cuda_forward

template <>
void run_cuda(const RoiAlign& given, Stream stream) {
  using namespace roi_align_cuda_forward;
  RoiProblem problem = given;
  if (problem.channels < kFewChannels ||
      !(problem.channels_last || try_turning_maps(problem, stream)))
    return align_by_bin(problem, stream);
  with_float_type(problem.dtype, [&]<typename S>() {
    constexpr int kWidth = 16 / sizeof(S);
    bool packed = problem.channels % kWidth == 0 && is_aligned(problem.pooled, 16);
    for (int i = 0; i < problem.map_count; ++i) packed &= is_aligned(problem.maps[i].data, 16);
    if (packed)
      launch_forward<S, kWidth>(problem, stream);
    else
      launch_forward<S, 1>(problem, stream);
  });
}

}  // namespace xla_ops
