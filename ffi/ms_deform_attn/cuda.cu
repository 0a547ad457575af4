// A few neighbouring lanes share one head of one query, and each takes packs of its channels.
#include <bit>

#include "ms_deform_attn/problem.h"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace attention_cuda {

constexpr int kThreads = 256;

// A thread's place.
struct Lane {
  int64_t head;  // Among those of all queries and images.
  bool exists;
  int first_channel, channel_step;
  int64_t first_pixel;  // Where the head's pixel 0 starts in the value.

  __device__ Lane(const AttentionProblem& problem, int lanes, int pack)
      : head(grid_thread() / lanes),
        exists(head < problem.images * problem.queries * problem.heads),
        first_channel(block_thread() % lanes * pack),
        channel_step(lanes * pack) {
    if (!exists) head = 0;
    const int64_t image = head / problem.heads / problem.queries;
    first_pixel =
        image * problem.pixels * problem.channels() + head % problem.heads * problem.depth;
  }
};

// Calls visit(index, sample, weight) for each sample of a head.
template <typename T, typename Visit>
__device__ void for_each_sample(const AttentionProblem& problem, int64_t head, Visit visit) {
  const AnyFloats locations = problem.operands.locations.floats();
  int64_t index = head * problem.samples();
  const int64_t image = head / problem.heads / problem.queries;
  const bool is_sound = problem.shape_columns == 0 || problem.has_sound_shapes(image);
  Level level{};
  for (int i = 0; i < problem.level_count; ++i) {
    if (problem.shape_columns == 0)
      level = problem.levels[i];
    else if (is_sound)
      level = {int(problem.shape(image, i, 0)), int(problem.shape(image, i, 1)),
               level.start + level.height * level.width};
    for (int point = 0; point < problem.points; ++point, ++index) {
      const AttentionSample<T> sample(is_sound ? locations.get<T>(2 * index) : kNaN<T>,
                                      locations.get<T>(2 * index + 1), level);
      visit(index, sample, problem.operands.weights.floats().get<T>(index));
    }
  }
}

// Zeros for pixel -1.
template <typename S, int kPack>
__device__ Pack<S, kPack> load_pixel(const AttentionProblem& problem, int64_t start, int pixel) {
  const S* value = static_cast<const S*>(problem.operands.value.data);
  return pixel < 0 ? Pack<S, kPack>{}
                   : load_pack<kPack>(value + start + pixel * problem.channels());
}

template <typename S, int kPack>
__global__ void __launch_bounds__(kThreads, 2)
    attend(const __grid_constant__ AttentionProblem problem, int lanes) {
  using T = Compute<S>;
  const Lane lane(problem, lanes, kPack);
  if (!lane.exists) return;
  for (int64_t channel = lane.first_channel; channel < problem.depth;
       channel += lane.channel_step) {
    T sums[kPack] = {};
    for_each_sample<T>(
        problem, lane.head, [&](int64_t, const AttentionSample<T>& sample, T weight) {
#pragma unroll
          for (int corner = 0; corner < 4; ++corner) {
            const auto x =
                load_pixel<S, kPack>(problem, lane.first_pixel + channel, sample.pixel(corner));
            const T factor = sample.share(corner) * weight;
#pragma unroll
            for (int i = 0; i < kPack; ++i) sums[i] += factor * static_cast<T>(x.at[i]);
          }
        });
    store_pack(static_cast<S*>(problem.output) + lane.head * problem.depth + channel, sums);
  }
}

template <typename S, int kPack>
__global__ void __launch_bounds__(kThreads, sizeof(S) == 8 ? 1 : 2)
    pull_back(const __grid_constant__ AttentionBackward problem, int lanes,
              Scatter<Compute<S>> of_value) {
  using T = Compute<S>;
  const Lane lane(problem, lanes, kPack);
  const S* grad = static_cast<const S*>(problem.output) + lane.head * problem.depth;
  // Lanes past the end go along, since the whole warp shuffles.
  const int depth = lane.exists ? problem.depth : 0;
  for_each_sample<T>(
      problem, lane.head, [&](int64_t index, const AttentionSample<T>& sample, T weight) {
        T products[4] = {};
        for (int64_t channel = lane.first_channel; channel < depth; channel += lane.channel_step) {
          const auto pull = load_pack<kPack>(grad + channel);
#pragma unroll
          for (int corner = 0; corner < 4; ++corner) {
            const int pixel = sample.pixel(corner);
            const auto x = load_pixel<S, kPack>(problem, lane.first_pixel + channel, pixel);
            T terms[kPack];
#pragma unroll
            for (int i = 0; i < kPack; ++i) {
              products[corner] += static_cast<T>(pull.at[i]) * static_cast<T>(x.at[i]);
              terms[i] = static_cast<T>(pull.at[i]) * (sample.share(corner) * weight);
            }
            if (pixel >= 0)
              of_value.add(lane.first_pixel + channel + pixel * problem.channels(), terms);
          }
        }
        SampleGradients<T> found = sample_gradients<T>(
            sample.cell.y_fraction, sample.cell.x_fraction, sample.level.height, sample.level.width,
            weight, products[0], products[1], products[2], products[3]);
        for (int flip = lanes / 2; flip > 0; flip /= 2) {
          found.x += __shfl_xor_sync(kAllLanes, found.x, flip);
          found.y += __shfl_xor_sync(kAllLanes, found.y, flip);
          found.weight += __shfl_xor_sync(kAllLanes, found.weight, flip);
        }
        if (lane.exists && lane.first_channel == 0) {
          store_float(problem.gradients.locations, 2 * index, found.x);
          store_float(problem.gradients.locations, 2 * index + 1, found.y);
          store_float(problem.gradients.weights, index, found.weight);
        }
      });
}

// Calls body<S, kPack>(lanes of a head, grid).
template <typename Body>
void with_packs(const AttentionProblem& problem, bool may_pack, Body body) {
  with_float_type(problem.operands.value.dtype, [&]<typename S>() {
    constexpr int kWide = sizeof(S) == 8 ? 1 : 4;
    const bool is_wide = may_pack && problem.depth % kWide == 0 &&
                         is_aligned(problem.operands.value.data, kWide * sizeof(S)) &&
                         is_aligned(problem.output, kWide * sizeof(S));
    const int lanes =
        std::bit_ceil<unsigned>(lesser(problem.depth / (is_wide ? kWide : 1), kWarpSize));
    const Grid grid = thread_each(problem.images * problem.queries * problem.heads * lanes);
    if (is_wide)
      body.template operator()<S, kWide>(lanes, grid);
    else
      body.template operator()<S, 1>(lanes, grid);
  });
}

}  // namespace attention_cuda

template <>
void run_cuda(const Attention& problem, Stream stream) {
  using namespace attention_cuda;
  with_packs(problem, true, [&]<typename S, int kPack>(int lanes, Grid grid) {
    launch(attend<S, kPack>, grid, stream, static_cast<const AttentionProblem&>(problem), lanes);
  });
}

template <>
void run_cuda(const AttentionBackward& problem, Stream stream) {
  using namespace attention_cuda;
  if (problem.depth == 0)
    return problem.clear_sample_gradients(
        [&](void* data, int64_t bytes) { fill_bytes(data, 0, bytes, stream); });
  const FloatBuffer gradient = problem.gradients.value;
  const ScatterTarget target{gradient.dtype, gradient.data,
                             problem.images * problem.pixels * problem.channels(),
                             problem.deterministic, int64_t{problem.queries} * problem.points};
  Arena arena(problem.workspace);
  const bool may_pack =
      target.adds_packs() && is_aligned(gradient.data, 4 * bytes_of(gradient.dtype));
  with_packs(problem, may_pack, [&]<typename S, int kPack>(int lanes, Grid grid) {
    const auto add_terms = [&](const Scatter<Compute<S>>& sums) {
      launch(pull_back<S, kPack>, grid, stream, problem, lanes, sums);
    };
    scatter_sums<Compute<S>>(target, arena, stream, add_terms);
  });
}

}  // namespace xla_ops
