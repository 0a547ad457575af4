// A block takes a part of one box. A thread takes four channels of a bin, which share its geometry.
#include "roi/blocks.cuh"
#include "roi_align_rotated/geometry.h"
#include "roi_align_rotated/problem.h"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace rotated_align_cuda {

constexpr int kThreads = 256, kChannels = 64, kPack = 4;

// How the map lies. It may be a copy with channels last beside a result that has them first.
struct Steps {
  int64_t pixel, channel;
  bool in_packs;
  int run;  // The channels of one thread.

  // With atomics, neighbouring threads should have neighbouring elements.
  Steps(const RoiProblem& problem, bool channels_last, bool has_atomics = false)
      : pixel(channels_last ? problem.channels : 1),
        channel(channels_last ? 1 : problem.maps[0].pixels()),
        in_packs(channels_last && problem.channels % kPack == 0 &&
                 is_aligned(problem.maps[0].data, kPack * bytes_of(problem.dtype))),
        run(has_atomics && channels_last && !in_packs ? 1 : kPack) {}
};

template <typename T>
struct SharedBox {
  Box<T> box;
  RotatedSamples<T> samples;
};

// A few channels of one bin.
template <typename T>
struct Item {
  const Box<T>& box;
  const RotatedSamples<T>& at;
  int row, column, channels;
  int pack, packs;            // Its place among the items of its bin.
  int64_t plane, pixel_step;  // Where its first channel starts in the map.
  int64_t result, result_step;

  // Calls visit(place in the map, weight) for each corner of each sample.
  template <typename Visit>
  __device__ void for_each_tap(Visit visit) const {
    if (box.kind != BoxKind::kOnMap) return;
    const T share = at.share();
    at.for_each_sample(row, column, [&](Sample<T> down, Sample<T> across) {
#pragma unroll
      for (int corner = 0; corner < 4; ++corner) {
        const int below = corner / 2, right = corner % 2;
        const T weight = (below ? down.fraction : 1 - down.fraction) *
                         (right ? across.fraction : 1 - across.fraction);
        const int64_t pixel = int64_t{down.low + below} * at.across.extent + across.low + right;
        if (weight > 0) visit(plane + pixel * pixel_step, weight * share);
      }
    });
  }
};

template <typename T, typename Visit>
__device__ void for_each_item(const RoiProblem& problem, const BoxParts& parts, Steps steps,
                              Visit visit) {
  auto& shared = shared_memory<SharedBox<T>>();
  const BoxPart part = parts.mine(problem);
  if (block_thread() == 0) {
    const Box<T> box = shared.box = read_box<T>(problem, part.box);
    if (box.kind == BoxKind::kOnMap) shared.samples = {problem, box, part.box};
  }
  __syncthreads();
  const int packs = ceil_div(part.channels, steps.run);
  const int64_t image = shared.box.image * problem.channels * problem.maps[0].pixels();
  const int64_t result_step = problem.channels_last ? 1 : problem.bins();
  for (int i = block_thread(); i < part.bins * packs; i += kThreads) {
    // Neighbouring threads read neighbouring memory.
    const int bin = part.first_bin + (steps.channel == 1 ? i / packs : i % part.bins);
    const int pack = steps.channel == 1 ? i % packs : i / part.bins;
    const int channel = part.first_channel + steps.run * pack;
    const int64_t result = part.box * problem.pooled_per_box() + channel * result_step +
                           int64_t{bin} * (problem.channels_last ? problem.channels : 1);
    visit(Item<T>{shared.box, shared.samples, bin / problem.pooled_width,
                  bin % problem.pooled_width, lesser(problem.channels - channel, steps.run), pack,
                  packs, image + channel * steps.channel, steps.pixel, result, result_step});
  }
}

template <typename S>
__global__ void __launch_bounds__(kThreads, sizeof(S) == 8 ? 1 : 2)
    pool(const __grid_constant__ RoiProblem problem, BoxParts parts, Steps steps) {
  using T = Compute<S>;
  const S* map = static_cast<const S*>(problem.maps[0].data);
  for_each_item<T>(problem, parts, steps, [&](const Item<T>& item) {
    T sums[kPack] = {};
    item.for_each_tap([&](int64_t place, T weight) {
      Pack<S, kPack> pixel{};
      if (steps.in_packs) pixel = load_pack<kPack>(map + place);
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        if (!steps.in_packs && i < item.channels) pixel.at[i] = map[place + i * steps.channel];
        sums[i] += weight * static_cast<T>(pixel.at[i]);
      }
    });
    S* results = static_cast<S*>(problem.pooled) + item.result;
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      if (i < item.channels) results[i * item.result_step] = S(sums[i] + item.box.fill());
    }
  });
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    spread(const __grid_constant__ RoiProblem problem, BoxParts parts, Steps steps,
           Scatter<T> gradient) {
  for_each_item<T>(problem, parts, steps, [&](const Item<T>& item) {
    Elements mine{item.pack * kPack, 1};
    if (steps.in_packs) mine = gradient.template elements<kPack>(item.pack, item.packs);
    const int shift = mine.first - item.pack * kPack;
    T grad[kPack] = {};
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      const int64_t at = item.result + (shift + i * mine.step) * item.result_step;
      if (i < item.channels) grad[i] = AnyFloats{problem.pooled, problem.dtype}.get<T>(at);
    }
    item.for_each_tap([&](int64_t place, T weight) {
      T terms[kPack];
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        terms[i] = weight * grad[i];
        if (!steps.in_packs && i < item.channels) gradient.add(place + i * steps.channel, terms[i]);
      }
      if (steps.in_packs) gradient.add(place + shift, terms, mine.step);
    });
  });
}

}  // namespace rotated_align_cuda

template <>
void run_cuda(const RotatedAlign& given, Stream stream) {
  using namespace rotated_align_cuda;
  RoiProblem problem = given;
  const bool channels_last = problem.channels_last || try_turning_maps(problem, stream);
  const BoxParts parts(problem, kChannels);
  with_float_type(problem.dtype, [&]<typename S>() {
    launch(pool<S>, {parts.blocks(problem), kThreads, sizeof(SharedBox<Compute<S>>)}, stream,
           problem, parts, Steps(problem, channels_last));
  });
}

template <>
void run_cuda(const RotatedAlignBackward& given, Stream stream) {
  using namespace rotated_align_cuda;
  const RoiProblem& problem = given;
  const BoxParts parts(problem, kChannels);
  // Adaptive samples are at least half a pixel apart, but far from the origin a few round alike.
  const int64_t side = problem.sampling_ratio > 0 ? problem.sampling_ratio : 32;
  const double most_terms = double(problem.boxes_per_group) * problem.bins() * side * side;
  const ScatterTarget target{problem.dtype, problem.maps[0].data,
                             problem.all_images() * problem.channels * problem.maps[0].pixels(),
                             problem.deterministic,
                             static_cast<int64_t>(lesser(most_terms, 0x1p62))};
  Arena arena(problem.workspace);
  with_float_type(problem.dtype, [&]<typename S>() {
    using T = Compute<S>;
    scatter_sums<T>(target, arena, stream, [&](const Scatter<T>& gradient) {
      launch(spread<T>, {parts.blocks(problem), kThreads, sizeof(SharedBox<T>)}, stream, problem,
             parts, Steps(problem, problem.channels_last, true), gradient);
    });
  });
}

}  // namespace xla_ops
