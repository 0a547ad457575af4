// Vectors run along a head's channels, and each result is summed in registers.
#include "ms_deform_attn/samples.h"
#include "ms_deform_attn/shapes.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"

XLA_OPS_BEGIN_ISA
namespace {

// Adds the run's samples to kVectors of `sums`. The last has `tail` lanes.
template <int kVectors, typename S, typename T>
XLA_OPS_INLINE void add_samples(const SampleRun<T>& run, int count, const S* value, int64_t pitch,
                                int tail, T* sums) {
  static constexpr S kZeros[kVectors * kLanes<T>] = {};
  const uintptr_t zeros = reinterpret_cast<uintptr_t>(kZeros), step = pitch * sizeof(S);
  const uintptr_t start = reinterpret_cast<uintptr_t>(value) - zeros;
  Vec<T> totals[2][kVectors] = {};
  for (int i = 0; i < count; ++i) {
    XLA_OPS_UNROLL
    for (int corner = 0; corner < 4; ++corner) {
      const int pixel = run.pixels[corner][i];
      // By arithmetic, since a branch would often be mispredicted near the edges.
      const uintptr_t on_map = ~(intptr_t{pixel} >> 31);
      const S* channels = reinterpret_cast<const S*>(zeros + ((start + pixel * step) & on_map));
      XLA_OPS_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vec<T> x = kVectors == 1 ? load(channels, tail) : load(channels + v * kLanes<T>);
        totals[corner % 2][v] = mul_add(x, splat(run.factors[corner][i]), totals[corner % 2][v]);
      }
    }
  }
  XLA_OPS_UNROLL
  for (int v = 0; v < kVectors; ++v, sums += kLanes<T>)
    store(sums, load(sums) + (totals[0][v] + totals[1][v]));
}

// For some queries of one head. `column` counts the heads of all images.
template <typename S>
void attend(const Attention& problem, const SampleLevels& levels, int64_t column, int begin,
            int end) {
  using T = Compute<S>;
  constexpr int lanes = kLanes<T>;
  const int64_t image = column / problem.heads, head = column % problem.heads;
  const int64_t pitch = problem.channels(), depth = problem.depth;
  const S* value = static_cast<const S*>(problem.operands.value.data) +
                   image * problem.pixels * pitch + head * depth;
  const Scratch<T> scratch(round_up(depth, lanes));
  T* sums = scratch.data();
  SampleRun<T> run;
  for (int query = begin; query < end; ++query) {
    const int64_t place = (image * problem.queries + query) * problem.heads + head;
    for (int64_t i = 0; i < depth; i += lanes) store(sums + i, Vec<T>{});
    for (int first = 0; first < problem.samples(); first += kRun) {
      const int count = lesser(problem.samples() - first, kRun);
      run.read(problem, levels, place, first, count);
      int64_t i = 0;
      for (; i + 4 * lanes <= depth; i += 4 * lanes)
        add_samples<4>(run, count, value + i, pitch, lanes, sums + i);
      for (; i + 2 * lanes <= depth; i += 2 * lanes)
        add_samples<2>(run, count, value + i, pitch, lanes, sums + i);
      for (; i < depth; i += lanes)
        add_samples<1>(run, count, value + i, pitch, lesser<int64_t>(depth - i, lanes), sums + i);
    }
    convert(sums, static_cast<S*>(problem.output) + place * depth, depth);
  }
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const Attention& problem, const Threads& threads) {
  if (problem.shape_columns != 0)
    return with_known_levels(problem, [&](const Attention& part) { run_cpu<kIsa>(part, threads); });
  constexpr int kQueries = 64;
  const int64_t results = problem.images * problem.queries * problem.channels();
  if (results == 0) return;
  const SampleLevels levels(problem);
  const int64_t runs = ceil_div(problem.queries, kQueries);
  with_float_type(problem.operands.value.dtype, [&]<typename S>() {
    threads.for_nanoseconds(0.2 * results * (problem.samples() + 1))
        .parallel_for(problem.images * runs, [&](int64_t item) {
          const int begin = item % runs * kQueries;
          const int end = begin + lesser(problem.queries - begin, kQueries);
          for (int head = 0; head < problem.heads; ++head)
            attend<S>(problem, levels, item / runs * problem.heads + head, begin, end);
        });
  });
}

}  // namespace xla_ops
