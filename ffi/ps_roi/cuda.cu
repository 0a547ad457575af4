// A block takes a part of one box. The channels that one bin reads lie far apart in either layout.
// Forward reads them where they lie, with lanes along a bin's columns, since turning the map would
// cost as much as the pooling. Backward has threads along channels and, where the boxes repay it,
// adds to a turned map, which has them side by side.
#include "ps_roi/problem.h"
#include "roi/bins.h"
#include "roi_align/taps.cuh"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace ps_roi_cuda {

constexpr int kThreads = 256, kChannels = 32;

// The steps within one image of the map.
struct Strides {
  int64_t channel, bin, pixel;

  Strides(const PsRoiProblem& problem, bool is_turned) {
    const int64_t step = is_turned ? problem.pooled_channels : 1;
    bin = step * (problem.channels_last ? 1 : problem.maps[0].pixels());
    channel = is_turned ? 1 : bin * problem.bins();
    pixel = problem.channels_last ? problem.channels : step;
  }
};

// Each image or pixel is a matrix with a row for each of the result's channels.
class Turning {
 public:
  explicit Turning(const PsRoiProblem& problem)
      : problem_(problem),
        pixels_(problem.maps[0].pixels()),
        matrices_(problem.all_images() * (problem.channels_last ? pixels_ : 1)),
        columns_(problem.bins() * (problem.channels_last ? 1 : pixels_)),
        pays_(problem.pooled_channels >= 8 && columns_ > 1 &&
              problem.images * pixels_ <= 16 * problem.boxes_per_group) {}

  bool pays() const { return pays_; }
  int64_t elements() const { return problem_.all_images() * problem_.channels * pixels_; }
  void* take(Arena& arena) const { return arena.take<char>(elements() * bytes_of(problem_.dtype)); }

  void turn_back(const void* turned, void* map, Stream stream) const {
    transpose(problem_.dtype, turned, map, matrices_, columns_, problem_.pooled_channels, stream);
  }

 private:
  const PsRoiProblem& problem_;
  int64_t pixels_, matrices_, columns_;
  bool pays_;
};

// One bin of one channel, and the pixels that it reads.
template <typename T>
struct Bin {
  const PsRoiProblem& problem;
  const Box<T>& box;
  const Lines<T>& lines;  // Of ps_roi_align alone.
  int place, index;       // Among the block's bins, and among the box's.
  int64_t result, plane;  // Where it lies in `pooled`, and where its channel starts in the map.

  // Calls visit(y, weight, columns) for each row, where columns(f) calls f(x, weight) for one in
  // every kLanes columns.
  template <int kLanes, typename Visit>
  __device__ void for_each_row(Visit visit) const {
    const int lane = block_thread() % kLanes;
    if (box.kind != BoxKind::kOnMap) return;
    if (problem.sampled && lines.row(place).fits() && lines.column(place).fits()) {
      const Line<T>&row = lines.row(place), &column = lines.column(place);
      for (int i = 0; i < row.count; ++i) {
        visit(row.pixels[i], row.weights[i], [&](auto use) {
          for (int j = lane; j < column.count; j += kLanes)
            use(column.pixels[j], column.weights[j]);
        });
      }
      return;
    }
    const int p = index / problem.pooled_width, q = index % problem.pooled_width;
    if (problem.sampled) {
      const AxisSamples<T> columns = column_samples(problem, box);
      const SampleRange range = columns.samples_to_visit(q);
      visit_taps(row_samples(problem, box), p, [&](int y, T weight) {
        visit(y, weight, [&](auto use) {
          for (int i = range.begin + lane; i < range.end; i += kLanes)
            visit_taps(columns, q, {i, i + 1}, use);
        });
      });
      return;
    }
    const PixelRange ys = row_bins(problem, box, true).pixels(p);
    const PixelRange xs = column_bins(problem, box, true).pixels(q);
    const T share = T(1) / static_cast<T>(greater(ys.size() * xs.size(), 1));
    for (int y = ys.begin; y < ys.end; ++y) {
      visit(y, share, [&](auto use) {
        for (int x = xs.begin + lane; x < xs.end; x += kLanes) use(x, T(1));
      });
    }
  }
};

// Calls visit(bin, channels) for runs of up to kRun channels. Whole warps do that if kLanes lanes
// share a bin, so some lanes get no channels.
template <typename T, int kRun, int kLanes, typename Visit>
__device__ void for_each_bin(const PsRoiProblem& problem, const BoxParts& parts, Strides strides,
                             Visit visit) {
  auto& lines = shared_memory<Lines<T>>();
  const BoxPart part = parts.mine(problem);
  const Box<T> box = read_box<T>(problem, part.box);
  if (problem.sampled && box.kind == BoxKind::kOnMap) lines.merge(problem, box, part);
  __syncthreads();
  const int64_t image = box.image * problem.channels * problem.maps[0].pixels();
  const auto visit_run = [&](int run, int place) {
    const int bin = part.first_bin + place, channel = part.first_channel + run * kRun;
    const int within = problem.channels_last ? bin * problem.pooled_channels + channel
                                             : channel * problem.bins() + bin;
    visit(Bin<T>{problem, box, lines, place, bin, part.box * problem.pooled_per_box() + within,
                 image + channel * strides.channel + bin * strides.bin},
          lesser(part.channels - run * kRun, kRun));
  };
  if constexpr (kRun > 1) {
    const int cells = (part.channels + kRun - 1) / kRun * part.bins;
#pragma unroll 1
    for (int first = warp_index() * kWarpSize / kLanes; first < cells; first += kThreads / kLanes) {
      const int cell = first + lane_index() / kLanes;
      visit_run(cell / part.bins, cell % part.bins);
    }
  } else {
    for_each_cell<kThreads>(part.bins, part.channels,
                            [&](int place, int channel) { visit_run(channel, place); });
  }
}

template <typename S>
__global__ void __launch_bounds__(kThreads, sizeof(S) == 8 ? 1 : tuned_for_hopper(3))
    ps_roi_forward(const __grid_constant__ PsRoiProblem problem, BoxParts parts, Strides strides) {
  using T = Compute<S>;
  constexpr int kLanes = 4, kRun = 8;
  const S* map = static_cast<const S*>(problem.maps[0].data);
  for_each_bin<T, kRun, kLanes>(problem, parts, strides, [&](const Bin<T>& bin, int channels) {
    T sums[kRun] = {};
    bin.template for_each_row<kLanes>([&](int y, T row_weight, auto columns) {
      const S* row = map + bin.plane + y * problem.maps[0].width * strides.pixel;
      T lines[kRun] = {};
      columns([&](int x, T weight) {
        S pixels[kRun];
        const S* pixel = row + x * strides.pixel;
#pragma unroll
        for (int i = 0; i < kRun; ++i, pixel += strides.channel)
          pixels[i] = load_pack_if<1>(i < channels, pixel).at[0];
#pragma unroll
        for (int i = 0; i < kRun; ++i) lines[i] += weight * static_cast<T>(pixels[i]);
      });
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums[i] += row_weight * lines[i];
    });
    S* results = static_cast<S*>(problem.pooled) + bin.result;
    const int64_t step = problem.channels_last ? 1 : problem.bins();
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      for (int flip = 1; flip < kLanes; flip *= 2)
        sums[i] += __shfl_xor_sync(kAllLanes, sums[i], flip);
      if (i < channels && i % kLanes == lane_index() % kLanes)
        results[i * step] = S(sums[i] + bin.box.fill());
    }
  });
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 2)
    ps_roi_backward(const __grid_constant__ PsRoiProblem problem, BoxParts parts, Strides strides,
                    Scatter<T> gradient) {
  for_each_bin<T, 1, 1>(problem, parts, strides, [&](const Bin<T>& bin, int) {
    const T grad = AnyFloats{problem.pooled, problem.dtype}.get<T>(bin.result);
    bin.template for_each_row<1>([&](int y, T row_weight, auto columns) {
      const int64_t row = bin.plane + y * problem.maps[0].width * strides.pixel;
      columns([&](int x, T weight) {
        gradient.add(row + x * strides.pixel, row_weight * weight * grad);
      });
    });
  });
}

// That one box adds to one pixel. Adaptive samples are at least half a pixel apart, but far from
// the origin a few round to the same place.
int64_t most_terms_of_a_box(const PsRoiProblem& problem) {
  const int64_t along_an_axis = problem.sampling_ratio > 0 ? problem.sampling_ratio : 32;
  return problem.sampled ? along_an_axis * along_an_axis : 1;
}

}  // namespace ps_roi_cuda

template <>
void run_cuda(const PsRoi& problem, Stream stream) {
  using namespace ps_roi_cuda;
  const BoxParts parts(problem, kChannels);
  with_float_type(problem.dtype, [&]<typename S>() {
    launch(ps_roi_forward<S>, {parts.blocks(problem), kThreads, sizeof(Lines<Compute<S>>)}, stream,
           static_cast<const PsRoiProblem&>(problem), parts, Strides(problem, false));
  });
}

template <>
void run_cuda(const PsRoiBackward& problem, Stream stream) {
  using namespace ps_roi_cuda;
  const Turning turning(problem);
  const BoxParts parts(problem, kChannels);
  Arena arena(problem.workspace);
  const ScatterTarget target{problem.dtype,
                             turning.pays() ? turning.take(arena) : problem.maps[0].data,
                             turning.elements(), problem.deterministic,
                             problem.boxes_per_group * most_terms_of_a_box(problem)};
  with_float_type(problem.dtype, [&]<typename S>() {
    using T = Compute<S>;
    scatter_sums<T>(target, arena, stream, [&](const Scatter<T>& gradient) {
      launch(ps_roi_backward<T>, {parts.blocks(problem), kThreads, sizeof(Lines<T>)}, stream,
             static_cast<const PsRoiProblem&>(problem), parts, Strides(problem, turning.pays()),
             gradient);
    });
  });
  if (turning.pays()) turning.turn_back(target.data, problem.maps[0].data, stream);
}

}  // namespace xla_ops
