// Forward, a block takes a part of one box, and its threads run along channels, several each.
// Backward adds each result's gradient to the pixel that `argmax` names.
#include "roi/bins.h"
#include "roi/blocks.cuh"
#include "roi_pool/problem.h"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace roi_pool_cuda {

constexpr int kThreads = 256;

template <typename S, int kWidth>
struct Shared {
  static constexpr int kPacks = kWidth == 1 ? 32 : 16;

  PixelRange rows[kMostBins], columns[kMostBins];
  // Results on their way from threads along channels to memory along bins.
  S values[kWidth][kPacks][kMostBins + 1];
  int32_t argmax[kWidth][kPacks][kMostBins + 1];
};

template <typename S, int kWidth>
struct Maxima {
  using T = Compute<S>;
  T values[kWidth];
  int32_t places[kWidth];

  __device__ Maxima(const S* map, int width, int pixel_stride, PixelRange rows, PixelRange columns,
                    T fill) {
    constexpr int kInFlight = 4;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) values[i] = -kInfinity<T>, places[i] = -1;
    // From the last pixel to the first, so that one comparison skips NaN, takes -inf and leaves
    // the first of equals.
    for (int y = rows.end - 1; y >= rows.begin; --y) {
      for (int x = columns.end - 1; x >= columns.begin; x -= kInFlight) {
        Pack<S, kWidth> packs[kInFlight];
        const int pixel = y * width + x;
#pragma unroll
        for (int j = 0; j < kInFlight; ++j)
          packs[j] =
              load_pack_if<kWidth>(x - j >= columns.begin, map + int64_t{pixel - j} * pixel_stride);
#pragma unroll
        for (int j = 0; j < kInFlight; ++j) {
          if (x - j >= columns.begin) offer(packs[j], pixel - j);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kWidth; ++i) values[i] = places[i] < 0 ? fill : values[i];
  }

  __device__ void offer(const Pack<S, kWidth>& pack, int pixel) {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      const T value = pack.at[i];
      if (value >= values[i]) values[i] = value, places[i] = pixel;
    }
  }
};

// `planar` says that the map has channels first, so threads run along bins and kWidth is 1.
template <typename S, int kWidth>
__global__ void __launch_bounds__(kThreads, 2)
    roi_pool_forward(const __grid_constant__ RoiPool problem, bool planar, BoxParts parts) {
  using T = Compute<S>;
  auto& shared = shared_memory<Shared<S, kWidth>>();
  const BoxPart part = parts.mine(problem);
  const Box<T> box = read_box<T>(problem, part.box);
  const bool on_map = box.kind == BoxKind::kOnMap;
  if (const int place = block_thread(); place < part.bins) {
    const int bin = part.first_bin + place, width = problem.pooled_width;
    shared.rows[place] = on_map ? row_bins(problem, box, false).pixels(bin / width) : PixelRange{};
    shared.columns[place] =
        on_map ? column_bins(problem, box, false).pixels(bin % width) : PixelRange{};
  }
  __syncthreads();

  const FeatureMap& map = problem.maps[0];
  const S* image = static_cast<const S*>(map.data) + box.image * problem.channels * map.pixels();
  S* pooled = static_cast<S*>(problem.pooled);
  const int64_t first = part.box * problem.pooled_per_box();
  const int packs = part.channels / kWidth, run = planar ? part.bins : packs;
  for (int item = block_thread(); item < part.bins * packs; item += kThreads) {
    const int slow = item / run, fast = item - slow * run;
    const int pack = planar ? slow : fast, place = planar ? fast : slow;
    const int channel = part.first_channel + pack * kWidth;
    const Maxima<S, kWidth> maxima(image + channel * (planar ? map.pixels() : 1), map.width,
                                   planar ? 1 : problem.channels, shared.rows[place],
                                   shared.columns[place], box.fill());
    if (problem.channels_last) {
      const int64_t at = first + int64_t{part.first_bin + place} * problem.channels + channel;
      store_pack(pooled + at, maxima.values);
      if (problem.argmax) store_pack(problem.argmax + at, maxima.places);
      continue;
    }
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      shared.values[i][pack][place] = S(maxima.values[i]);
      shared.argmax[i][pack][place] = maxima.places[i];
    }
  }
  if (problem.channels_last) return;

  __syncthreads();
  for (int c = warp_index(); c < part.channels; c += kThreads / kWarpSize) {
    const int64_t at = first + int64_t{part.first_channel + c} * problem.bins() + part.first_bin;
    for (int place = lane_index(); place < part.bins; place += kWarpSize) {
      pooled[at + place] = shared.values[c % kWidth][c / kWidth][place];
      if (problem.argmax) problem.argmax[at + place] = shared.argmax[c % kWidth][c / kWidth][place];
    }
  }
}

template <typename S, int kWidth>
void launch_forward(const RoiPool& problem, bool planar, Stream stream) {
  const BoxParts parts(problem, Shared<S, kWidth>::kPacks * kWidth);
  launch(roi_pool_forward<S, kWidth>, {parts.blocks(problem), kThreads, sizeof(Shared<S, kWidth>)},
         stream, problem, planar, parts);
}

template <typename T>
__global__ void __launch_bounds__(kThreads)
    roi_pool_backward(const __grid_constant__ RoiPoolBackward problem, BoxParts parts,
                      Scatter<T> gradient) {
  const BoxPart part = parts.mine(problem);
  const Box<T> box = read_box<T>(problem, part.box);
  if (box.kind != BoxKind::kOnMap) return;
  const AnyFloats grad{problem.pooled, problem.dtype};
  const bool last = problem.channels_last;
  const int64_t pixels = problem.maps[0].pixels(), image = box.image * problem.channels * pixels;
  const int run = last ? part.channels : part.bins;
  for (int item = block_thread(); item < part.bins * part.channels; item += kThreads) {
    const int slow = item / run, fast = item - slow * run;
    const int64_t channel = part.first_channel + (last ? fast : slow);
    const int64_t bin = part.first_bin + (last ? slow : fast);
    const int64_t at = part.box * problem.pooled_per_box() +
                       (last ? bin * problem.channels + channel : channel * problem.bins() + bin);
    const int64_t pixel = problem.argmax[at];
    const T term = grad.get<T>(at);
    if (pixel < 0 || pixel >= pixels) continue;
    gradient.add(image + (last ? pixel * problem.channels + channel : channel * pixels + pixel),
                 term);
  }
}

}  // namespace roi_pool_cuda

template <>
void run_cuda(const RoiPool& given, Stream stream) {
  using namespace roi_pool_cuda;
  RoiPool problem = given;
  const bool planar = !problem.channels_last && !try_turning_maps(problem, stream);
  with_float_type(problem.dtype, [&]<typename S>() {
    constexpr int kWidth = 16 / sizeof(Compute<S>);
    if (!planar && problem.channels % kWidth == 0 && is_aligned(problem.maps[0].data, 16) &&
        is_aligned(problem.pooled, 16) && is_aligned(problem.argmax, 16)) {
      launch_forward<S, kWidth>(problem, planar, stream);
    } else {
      launch_forward<S, 1>(problem, planar, stream);
    }
  });
}

template <>
void run_cuda(const RoiPoolBackward& problem, Stream stream) {
  using namespace roi_pool_cuda;
  const FeatureMap& map = problem.maps[0];
  const ScatterTarget target{problem.dtype, map.data,
                             problem.all_images() * problem.channels * map.pixels(),
                             problem.deterministic, problem.boxes_per_group * problem.bins()};
  const BoxParts parts(problem, 64);
  Arena arena(problem.workspace);
  with_float_type(problem.dtype, [&]<typename S>() {
    using T = Compute<S>;
    scatter_sums<T>(target, arena, stream, [&](const Scatter<T>& gradient) {
      launch(roi_pool_backward<T>, {parts.blocks(problem), kThreads}, stream, problem, parts,
             gradient);
    });
  });
}

}  // namespace xla_ops
