// Vectors run along a head's channels, and each result is summed in registers. Or, for a thin head,
// they run along the samples.
#include <numeric>

#include "ms_deform_attn/samples.h"
#include "ms_deform_attn/shapes.h"
#include "runtime/gather.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"

XLA_OPS_BEGIN_ISA
namespace {

// Adds the run's samples [begin, end) to kVectors of `sums`. The last has `tail` lanes.
template <int kVectors, typename S, typename T>
XLA_OPS_INLINE void add_samples(const SampleRun<T>& run, int begin, int end, const S* value,
                                int64_t pitch, int tail, T* sums) {
  static constexpr S kZeros[kVectors * kLanes<T>] = {};
  const uintptr_t zeros = reinterpret_cast<uintptr_t>(kZeros), step = pitch * sizeof(S);
  const uintptr_t start = reinterpret_cast<uintptr_t>(value) - zeros;
  Vec<T> totals[2][kVectors] = {};
  for (int i = begin; i < end; ++i) {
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

// The same for a thin head, with vectors along the samples of all of the run's queries.
template <typename S, typename T>
void add_thin(const SampleRun<T>& run, int queries, int count, const S* value, int64_t pitch,
              int depth, T (*sums)[kThin]) {
  int64_t places[4][kRun];
  for (int corner = 0; corner < 4; ++corner) {
    for (int i = 0; i < kRun; ++i) places[corner][i] = greater(run.pixels[corner][i], 0) * pitch;
  }
  for (int c = 0; c < depth; ++c) {
    alignas(64) T terms[kRun];
    for (int i = 0; i < queries * count; i += kLanes<T>) {
      Vec<T> total{};
      for (int corner = 0; corner < 4; ++corner) {
        const Mask<T> pixels =
            __builtin_convertvector(word_at<Ints<T>>(run.pixels[corner] + i), Mask<T>);
        total = mul_add(pixels < 0 ? Vec<T>{} : gather(value + c, places[corner] + i),
                        load(run.factors[corner] + i), total);
      }
      store(terms + i, total);
    }
    for (int q = 0; q < queries; ++q)
      sums[q][c] = std::accumulate(terms + q * count, terms + (q + 1) * count, sums[q][c]);
  }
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
  SampleRun<T> run;
  const int together = queries_in_a_run(problem), samples = problem.samples();
  if (depth <= kThin) {
    for (int query = begin, queries; query < end; query += queries) {
      const int64_t place = (image * problem.queries + query) * problem.heads + head;
      queries = lesser(together, end - query);
      T sums[kRun][kThin] = {};
      for (int first = 0; first < samples; first += kRun) {
        run.read(problem, levels, place, queries, first, lesser(samples - first, kRun));
        add_thin(run, queries, lesser(samples - first, kRun), value, pitch, depth, sums);
      }
      for (int q = 0; q < queries; ++q)
        convert(sums[q], static_cast<S*>(problem.output) + place * depth + q * pitch, depth);
    }
    return;
  }
  const Scratch<T> scratch(round_up(depth, lanes));
  T* sums = scratch.data();
  for (int query = begin, within = 0; query < end; ++query) {
    const int64_t place = (image * problem.queries + query) * problem.heads + head;
    for (int64_t i = 0; i < depth; i += lanes) store(sums + i, Vec<T>{});
    for (int first = 0; first < samples; first += kRun) {
      const int count = lesser(samples - first, kRun), from = within * count, to = from + count;
      if (within == 0)
        run.read(problem, levels, place, lesser(together, end - query), first, count);
      int64_t i = 0;
      for (; i + 4 * lanes <= depth; i += 4 * lanes)
        add_samples<4>(run, from, to, value + i, pitch, lanes, sums + i);
      for (; i + 2 * lanes <= depth; i += 2 * lanes)
        add_samples<2>(run, from, to, value + i, pitch, lanes, sums + i);
      for (; i < depth; i += lanes)
        add_samples<1>(run, from, to, value + i, pitch, lesser<int64_t>(depth - i, lanes),
                       sums + i);
    }
    convert(sums, static_cast<S*>(problem.output) + place * depth, depth);
    if (++within == together) within = 0;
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
