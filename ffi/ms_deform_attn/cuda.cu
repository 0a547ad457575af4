// A few neighbouring lanes share one head of one query, and each takes packs of its channels. Each
// also works out the geometry of one sample, which the others then read.
#include "ms_deform_attn/samples.cuh"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace attention_cuda {

constexpr int kThreads = 256;

// A thread's place. Those past the end go along, since the whole warp takes each step.
struct Lane {
  int64_t head, image;  // The head is counted among those of all queries and images.
  int query, number, count;
  int depth;            // 0 past the end.
  int64_t first_pixel;  // Where the head's pixel 0 starts in the value.

  __device__ Lane(const AttentionProblem& problem, int lanes)
      : number(block_thread() & (lanes - 1)), count(lanes) {
    head = grid_thread() >> (__ffs(lanes) - 1);
    depth = head < problem.images * problem.queries * problem.heads ? problem.depth : 0;
    if (depth == 0) head = 0;
    const int64_t row = head / problem.heads;
    image = row / problem.queries;
    query = row - image * problem.queries;
    first_pixel =
        image * problem.pixels * problem.channels() + (head - row * problem.heads) * problem.depth;
  }
};

template <typename T>
struct SampleCorners {
  Pack<int, 4> pixels;  // -1 for one that is off the map.
  Pack<T, 4> factors;
};

template <typename T>
using Shared = SampleCorners<T>[kThreads];

// A head's samples go in rounds of one for each lane. All lanes call visit(lane's number, corners)
// for each of them, and then that lane calls finish(index, sample, weight).
template <typename T, typename Visit, typename Finish>
__device__ void for_each_sample(const AttentionProblem& problem, const Lane& lane, Visit visit,
                                Finish finish) {
  SampleCorners<T>* of_lanes = shared_memory<Shared<T>>() + (block_thread() - lane.number);
  const Levels levels(problem, lane.image);
  for (int first = 0; first < problem.samples(); first += lane.count) {
    const int count = lesser(problem.samples() - first, lane.count);
    const int own = first + lesser(lane.number, count - 1);
    const int64_t index = lane.head * problem.samples() + own;
    const AttentionSample<T> sample =
        levels.sample<T>(index, lane.query, own, own / problem.points);
    const T weight = problem.operands.weights.floats().get<T>(index);
    SampleCorners<T> corners;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      corners.pixels.at[i] = sample.pixel(i), corners.factors.at[i] = sample.share(i) * weight;
    of_lanes[lane.number] = corners;
    __syncwarp();
#pragma unroll 1
    for (int i = 0; i < count; ++i) visit(i, SampleCorners<T>(of_lanes[i]));
    __syncwarp();
    if (lane.number < count && lane.depth > 0) finish(index, sample, weight);
  }
}

// Zeros for pixel -1.
template <int kPack, typename S>
__device__ Pack<S, kPack> load_pixel(const AttentionProblem& problem, const S* first, int pixel) {
  return pixel < 0 ? Pack<S, kPack>{} : load_pack<kPack>(first + pixel * problem.channels());
}

template <typename S, int kPack>
__global__ void __launch_bounds__(kThreads, 2)
    attend(const __grid_constant__ AttentionProblem problem, int lanes) {
  using T = Compute<S>;
  const Lane lane(problem, lanes);
  for (int64_t first = 0; first < problem.depth; first += lanes * kPack) {
    const int64_t channel = first + lane.number * kPack;
    const S* value = static_cast<const S*>(problem.operands.value.data) + lane.first_pixel;
    T sums[kPack] = {};
    const auto add = [&](int, const SampleCorners<T>& corners) {
      if (channel >= lane.depth) return;
#pragma unroll
      for (int corner = 0; corner < 4; ++corner) {
        const auto x = load_pixel<kPack>(problem, value + channel, corners.pixels.at[corner]);
#pragma unroll
        for (int i = 0; i < kPack; ++i)
          sums[i] += corners.factors.at[corner] * static_cast<T>(x.at[i]);
      }
    };
    for_each_sample<T>(problem, lane, add, [](int64_t, const AttentionSample<T>&, T) {});
    if (channel < lane.depth)
      store_pack(static_cast<S*>(problem.output) + lane.head * problem.depth + channel, sums);
  }
}

template <int kPack, typename S, typename T>
__device__ void add_to_pixels(const AttentionProblem& problem, const Lane& lane, const S* grad,
                              const SampleCorners<T>& corners, const Scatter<T>& of_value) {
#pragma unroll 1
  for (int first = 0; first + lane.number < lane.depth / kPack; first += lane.count) {
    const int adding = lesser(lane.depth / kPack - first, lane.count);
    const Elements mine = of_value.template elements<kPack>(lane.number, adding);
    const int channel = first * kPack + mine.first;
    const Pack<S, kPack> pull = load_spaced<kPack>(grad + channel, mine.step);
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const int pixel = corners.pixels.at[corner];
      T terms[kPack];
#pragma unroll
      for (int i = 0; i < kPack; ++i)
        terms[i] = static_cast<T>(pull.at[i]) * corners.factors.at[corner];
      if (pixel >= 0)
        of_value.add(lane.first_pixel + channel + pixel * problem.channels(), terms, mine.step);
    }
  }
}

// Of each corner's pixel with `grad`. All lanes get the same.
template <int kPack, typename S, typename T>
__device__ Pack<T, 4> corner_products(const AttentionProblem& problem, const Lane& lane,
                                      const S* grad, const SampleCorners<T>& corners) {
  const S* value = static_cast<const S*>(problem.operands.value.data) + lane.first_pixel;
  Pack<T, 4> products{};
#pragma unroll 1
  for (int pack = lane.number; pack < lane.depth / kPack; pack += lane.count) {
    const auto pull = load_pack<kPack>(grad + pack * kPack);
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const auto x = load_pixel<kPack>(problem, value + pack * kPack, corners.pixels.at[corner]);
#pragma unroll
      for (int i = 0; i < kPack; ++i)
        products.at[corner] += static_cast<T>(pull.at[i]) * static_cast<T>(x.at[i]);
    }
  }
  for (int flip = lane.count / 2; flip > 0; flip /= 2) {
#pragma unroll
    for (T& product : products.at) product += __shfl_xor_sync(kAllLanes, product, flip);
  }
  return products;
}

template <typename S, int kPack>
__global__ void __launch_bounds__(kThreads, sizeof(S) == 8 ? 1 : 2)
    pull_back(const __grid_constant__ AttentionBackward problem, int lanes,
              Scatter<Compute<S>> of_value) {
  using T = Compute<S>;
  const Lane lane(problem, lanes);
  const S* grad = static_cast<const S*>(problem.output) + lane.head * problem.depth;
  const bool has_samples = problem.wants_samples() && of_value.is_last_pass();
  Pack<T, 4> own{};
  for_each_sample<T>(
      problem, lane,
      [&](int number, const SampleCorners<T>& corners) {
        if (of_value.is_wanted()) add_to_pixels<kPack>(problem, lane, grad, corners, of_value);
        if (!has_samples) return;
        const Pack<T, 4> products = corner_products<kPack>(problem, lane, grad, corners);
        if (number == lane.number) own = products;
      },
      [&](int64_t index, const AttentionSample<T>& sample, T weight) {
        if (!has_samples) return;
        const PlanePoint<T> gain = problem.window.template gain<T>(sample.level);
        const SampleGradients<T> found =
            sample_gradients<T>(sample.cell.y_fraction, sample.cell.x_fraction, gain.y, gain.x,
                                weight, own.at[0], own.at[1], own.at[2], own.at[3]);
        if (problem.gradients.locations) {
          store_float(problem.gradients.locations, 2 * index, found.x);
          store_float(problem.gradients.locations, 2 * index + 1, found.y);
        }
        if (problem.gradients.weights) store_float(problem.gradients.weights, index, found.weight);
      });
}

template <typename S>
Grid lanes_for_each_head(const AttentionProblem& problem, int lanes) {
  return {ceil_div(problem.images * problem.queries * problem.heads * lanes, kThreads), kThreads,
          sizeof(Shared<Compute<S>>)};
}

}  // namespace attention_cuda

template <>
void run_cuda(const Attention& problem, Stream stream) {
  using namespace attention_cuda;
  with_packs(problem, nullptr, [&]<typename S, int kPack>(int lanes) {
    launch(attend<S, kPack>, lanes_for_each_head<S>(problem, lanes), stream,
           static_cast<const AttentionProblem&>(problem), lanes);
  });
}

template <>
void run_cuda(const AttentionBackward& problem, Stream stream) {
  using namespace attention_cuda;
  if (problem.depth == 0)
    return problem.clear_sample_gradients(
        [&](void* data, int64_t bytes) { fill_bytes(data, 0, bytes, stream); });
  FloatBuffer gradient = problem.gradients.value;
  if (gradient && problem.deterministic && gather_value_gradient(problem, stream)) gradient = {};
  if (!gradient && !problem.wants_samples()) return;
  const ScatterTarget target{gradient.dtype, gradient.data,
                             problem.images * problem.pixels * problem.channels(),
                             problem.deterministic, int64_t{problem.queries} * problem.points};
  Arena arena(problem.workspace);
  with_packs(problem, gradient.data, [&]<typename S, int kPack>(int lanes) {
    scatter_sums<Compute<S>>(target, arena, stream, [&](const Scatter<Compute<S>>& sums) {
      launch(pull_back<S, kPack>, lanes_for_each_head<S>(problem, lanes), stream, problem, lanes,
             sums);
    });
  });
}

}  // namespace xla_ops
