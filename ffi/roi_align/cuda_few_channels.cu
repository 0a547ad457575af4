// A thread works out the geometry of one bin, and uses it for a few channels. Both layouts are read
// as they lie.
#include "roi_align/few_channels.cuh"
#include "roi_align/taps.cuh"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace roi_align_cuda_few_channels {

constexpr int kThreads = 256, kMostChannels = 4;

// The steps within an array of `places` pixels or bins for each channel.
struct Steps {
  int64_t channel, place;

  __device__ Steps(const RoiProblem& problem, int64_t places)
      : channel(problem.channels_last ? 1 : places),
        place(problem.channels_last ? problem.channels : 1) {}
};

// A thread's work.
template <typename T>
struct Bin {
  bool exists;
  int row, column, channels;
  Box<T> box;
  int64_t result, plane;  // Where its first channel lies in `pooled`, and starts in the map.

  __device__ Bin(const RoiProblem& problem, int most_channels) {
    Digits<uint64_t> index{static_cast<uint64_t>(grid_thread())};
    const int bin = index.next(problem.bins());
    const int first = most_channels * index.next((problem.channels - 1) / most_channels + 1);
    exists = static_cast<int64_t>(index.rest) < problem.boxes();
    if (!exists) return;
    row = bin / problem.pooled_width, column = bin % problem.pooled_width;
    channels = problem.channels - first, box = read_box<T>(problem, index.rest);
    const int64_t pixels = problem.maps[box.map].pixels();
    const Steps steps(problem, problem.bins());
    result = index.rest * problem.pooled_per_box() + first * steps.channel + bin * steps.place;
    plane = box.image * problem.channels * pixels + first * Steps(problem, pixels).channel;
  }
};

// Summing by rows keeps the rounding error of a large bin small.
template <typename S, typename T, int kChannels>
__device__ void add_samples(T (&sums)[kChannels], const RoiProblem& problem, const Bin<T>& bin) {
  const FeatureMap& map = problem.maps[bin.box.map];
  const Steps steps(problem, map.pixels());
  const S* image = static_cast<const S*>(map.data) + bin.plane;
  const AxisSamples<T> rows = row_samples(problem, bin.box),
                       columns = column_samples(problem, bin.box);
  const int row = bin.row, column = bin.column;
  const SampleRange across = columns.samples_to_visit(column);
  visit_samples(rows, row, rows.samples_to_visit(row), [&](Sample<T> y, const T(&down)[2]) {
    T lines[2][kChannels] = {};
    visit_samples(columns, column, across, [&](Sample<T> x, const T(&right)[2]) {
      S pixels[4][kChannels];
#pragma unroll
      for (int corner = 0; corner < 4; ++corner) {
        const bool counts = (corner < 2 || y.fraction > 0) && (corner % 2 == 0 || x.fraction > 0);
        const S* pixel =
            image + ((y.low + corner / 2) * map.width + x.low + corner % 2) * steps.place;
#pragma unroll
        for (int i = 0; i < kChannels; ++i, pixel += steps.channel)
          pixels[corner][i] = load_pack_if<1>(counts && i < bin.channels, pixel).at[0];
      }
#pragma unroll
      for (int i = 0; i < 4 * kChannels; ++i) {
        const int corner = i / kChannels, channel = i % kChannels;
        lines[corner / 2][channel] += right[corner % 2] * static_cast<T>(pixels[corner][channel]);
      }
    });
#pragma unroll
    for (int i = 0; i < kChannels; ++i) sums[i] += down[0] * lines[0][i] + down[1] * lines[1][i];
  });
}

template <typename S, int kChannels>
__global__ void __launch_bounds__(kThreads, 1)
    align_bins(const __grid_constant__ RoiProblem problem) {
  using T = Compute<S>;
  const Bin<T> bin(problem, kChannels);
  if (!bin.exists) return;
  T sums[kChannels] = {};
  if (bin.box.kind == BoxKind::kOnMap) add_samples<S>(sums, problem, bin);
  S* results = static_cast<S*>(problem.pooled) + bin.result;
#pragma unroll
  for (int i = 0; i < kChannels; ++i) {
    if (i < bin.channels)
      results[i * Steps(problem, problem.bins()).channel] = S(sums[i] + bin.box.fill());
  }
}

// Calls visit(pixel, weight) with the taps of neighbouring samples merged, which halves the
// atomics.
template <typename T, typename Visit>
__device__ void visit_merged_taps(const AxisSamples<T>& axis, int bin, SampleRange range,
                                  Visit visit) {
  int low = 0;
  T pending[2] = {};
  const auto advance = [&] {
    if (pending[0] != 0) visit(low, pending[0]);
    ++low, pending[0] = pending[1], pending[1] = 0;
  };
  visit_samples(axis, bin, range, [&](Sample<T> sample, const T(&weights)[2]) {
#pragma unroll 1
    for (int i = 0; i < 2 && low != sample.low; ++i) advance();
    low = sample.low, pending[0] += weights[0], pending[1] += weights[1];
  });
#pragma unroll 1
  for (int i = 0; i < 2; ++i) advance();
}

// The maps are the sums.
template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    spread_bins(const __grid_constant__ RoiProblem problem) {
  const Bin<T> bin(problem, kMostChannels);
  if (!bin.exists || bin.box.kind != BoxKind::kOnMap) return;
  T grads[kMostChannels] = {};
#pragma unroll
  for (int i = 0; i < kMostChannels; ++i) {
    const int64_t at = bin.result + i * Steps(problem, problem.bins()).channel;
    if (i < bin.channels) grads[i] = AnyFloats{problem.pooled, problem.dtype}.get<T>(at);
  }
  const FeatureMap& map = problem.maps[bin.box.map];
  const Steps steps(problem, map.pixels());
  const AxisSamples<T> rows = row_samples(problem, bin.box),
                       columns = column_samples(problem, bin.box);
  const SampleRange across = columns.samples_to_visit(bin.column);
  visit_merged_taps(rows, bin.row, rows.samples_to_visit(bin.row), [&](int y, T down) {
    visit_merged_taps(columns, bin.column, across, [&](int x, T right) {
      T* sum = static_cast<T*>(map.data) + bin.plane + (y * map.width + x) * steps.place;
#pragma unroll
      for (int i = 0; i < kMostChannels; ++i, sum += steps.channel) {
        if (i < bin.channels) atomicAdd(sum, down * right * grads[i]);
      }
    });
  });
}

Grid grid_of(const RoiProblem& problem) {
  return thread_each(problem.boxes() * ceil_div(problem.channels, kMostChannels) * problem.bins());
}

}  // namespace roi_align_cuda_few_channels

void align_by_bin(const RoiProblem& problem, Stream stream) {
  using namespace roi_align_cuda_few_channels;
  with_float_type(problem.dtype, [&]<typename S>() {
    launch(problem.channels == 1 ? align_bins<S, 1> : align_bins<S, kMostChannels>,
           grid_of(problem), stream, problem);
  });
}

bool try_spreading_by_bin(const RoiProblem& problem, Stream stream) {
  using namespace roi_align_cuda_few_channels;
  Arena arena(problem.workspace);
  if (bytes_of(problem.dtype) == 2 &&
      !arena.has_room(all_pixels(problem) * problem.channels * sizeof(float), problem.map_count))
    return false;
  with_compute_type(problem.dtype, [&]<typename T>() {
    with_sums_as_maps<T>(problem, arena, stream, [&](const RoiProblem& summing) {
      launch(spread_bins<T>, grid_of(problem), stream, summing);
    });
  });
  return true;
}

}  // namespace xla_ops
