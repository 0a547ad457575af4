// Some levels of one head of one image have one owner, which visits all queries in order.
#include <algorithm>

#include "ms_deform_attn/samples.h"
#include "ms_deform_attn/shapes.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA
namespace {

// A head's pixels [begin, end), each as its channels and then their gradients. In the value they
// lie so far apart that they would share a few sets of each cache.
template <typename T>
class HeadTable {
 public:
  HeadTable(const AttentionBackward& problem, int64_t image, int64_t head, int begin, int end)
      : problem_(problem),
        first_(image * problem.pixels * problem.channels() + head * problem.depth),
        begin_(begin),
        end_(end),
        padded_(padded_depth_of(problem)),
        rows_((end - begin + int64_t{1}) * 2 * padded_) {
    std::fill(row(-1), row(end), T(0));
    if (!problem.wants_samples()) return;
    with_elements<T>(problem.operands.value, [&](auto* value) {
      for (int pixel = begin; pixel < end; ++pixel)
        convert(value + first_ + pixel * problem.channels(), row(pixel), problem.depth);
    });
  }

  static int64_t padded_depth_of(const AttentionProblem& problem) {
    return problem.depth <= kThin ? problem.depth : round_up(problem.depth, kLanes<T>);
  }
  int64_t padded_depth() const { return padded_; }

  // Pixel -1 has zeros, and a gradient that is thrown away.
  T* row(int pixel) const { return rows_.data() + (greater(pixel - begin_, -1) + 1) * 2 * padded_; }

  void write_gradients() const {
    with_elements<T>(problem_.gradients.value, [&](auto* to) {
      for (int pixel = begin_; pixel < end_; ++pixel)
        convert(row(pixel) + padded_, to + first_ + pixel * problem_.channels(), problem_.depth);
    });
  }

 private:
  const AttentionBackward& problem_;
  int64_t first_;
  int begin_, end_;
  int64_t padded_;
  Scratch<T> rows_;
};

// The same where they lie, for samples too few to repay a table. The gradient starts as zeros.
template <typename T>
struct HeadInPlace {
  const T* values;
  T* gradients;
  int64_t pitch, depth;

  HeadInPlace(const AttentionBackward& problem, int64_t image, int64_t head, int, int)
      : pitch(problem.channels()), depth(problem.depth) {
    const int64_t first = image * problem.pixels * pitch + head * depth;
    values = static_cast<const T*>(problem.operands.value.data) + first;
    gradients = static_cast<T*>((problem.gradients.value + first).data);
  }

  int64_t padded_depth() const { return round_up(depth, kLanes<T>); }
  void write_gradients() const {}
};

// The work that the wanted gradients need.
enum Parts { kSums = 1, kProducts = 2, kBoth = 3 };

template <int, Parts kParts, typename T>
XLA_OPS_INLINE void spread(const HeadInPlace<T>& head, const int* pixels, const T* factors,
                           int count, const T* const* grads, T* products) {
  for (int i = 0; i < count; ++i) {
    const T* const grad = grads[i];
    if (head.depth <= kThin) {
      T dot = 0;
      for (int64_t c = 0, at = pixels[i] * head.pitch; pixels[i] >= 0 && c < head.depth;
           ++c, ++at) {
        if (kParts & kProducts) dot = mul_add(head.values[at], grad[c], dot);
        if (kParts & kSums) head.gradients[at] = mul_add(grad[c], factors[i], head.gradients[at]);
      }
      products[i] = dot;
      continue;
    }
    Vec<T> dot{};
    for (int64_t c = 0; pixels[i] >= 0 && c < head.depth; c += kLanes<T>) {
      const int64_t at = pixels[i] * head.pitch + c;
      const int lanes = lesser<int64_t>(kLanes<T>, head.depth - c);
      if (kParts & kProducts) dot = mul_add(load(head.values + at, lanes), load(grad + c), dot);
      if (!(kParts & kSums)) continue;
      const Vec<T> sum =
          mul_add(load(grad + c), splat(factors[i]), load(head.gradients + at, lanes));
      store(head.gradients + at, sum, lanes);
    }
    if (kParts & kProducts) products[i] = sum_of_lanes(dot);
  }
}

// Adds to the gradients of one corner's pixels, and gives their products with each sample's
// query's gradient.
template <int kVectors, Parts kParts, typename T>
XLA_OPS_INLINE void spread(const HeadTable<T>& table, const int* pixels, const T* factors,
                           int count, const T* const* grads, T* products) {
  constexpr int lanes = kLanes<T>;
  const int64_t depth = kVectors ? kVectors * lanes : table.padded_depth();
  if (kVectors == 0 && depth <= kThin) {
    for (int i = 0; i < count; ++i) {
      T *row = table.row(pixels[i]), dot = 0;
      for (int c = 0; c < lesser<int64_t>(depth, kThin); ++c) {
        if (kParts & kProducts) dot = mul_add(row[c], grads[i][c], dot);
        if (kParts & kSums) row[depth + c] = mul_add(grads[i][c], factors[i], row[depth + c]);
      }
      products[i] = dot;
    }
    return;
  }
  for (int first = 0; first < count; first += lanes) {
    Vec<T> dots[lanes];
    XLA_OPS_UNROLL
    for (int i = 0; i < lanes; ++i) {
      dots[i] = Vec<T>{};
      if (first + i >= count) continue;
      T* row = table.row(pixels[first + i]);
      const T* const grad = grads[first + i];
      const Vec<T> factor = splat(factors[first + i]);
      for (int64_t c = 0; c < depth; c += lanes) {
        const Vec<T> pull = load(grad + c);
        if (kParts & kProducts) dots[i] = mul_add(load(row + c), pull, dots[i]);
        if (kParts & kSums) store(row + depth + c, mul_add(pull, factor, load(row + depth + c)));
      }
    }
    if (kParts & kProducts) store(products + first, sum_each(dots));
  }
}

template <typename T>
XLA_OPS_INLINE void write_sample_gradients(const AttentionBackward& problem,
                                           const SampleLevels& levels, const SampleRun<T>& run,
                                           const T (&products)[4][kRun], int64_t place, int queries,
                                           int first, int count) {
  T of_locations[2 * kRun], of_weights[kRun];
  const int *height = &levels.height[first], *width = &levels.width[first];
  XLA_OPS_VECTORISE
  for (int i = 0; i < kRun; ++i) {
    const SampleGradients<T> found = sample_gradients<T>(
        run.y_fractions[i], run.x_fractions[i], height[i], width[i], run.weights[i], products[0][i],
        products[1][i], products[2][i], products[3][i]);
    of_locations[2 * i] = found.x, of_locations[2 * i + 1] = found.y, of_weights[i] = found.weight;
  }
  for (int q = 0; q < queries; ++q) {
    const int64_t at = (place + int64_t{q} * problem.heads) * problem.samples() + first;
    if (problem.gradients.locations)
      with_elements<T>(problem.gradients.locations, [&](auto* to) {
        convert(of_locations + 2 * q * count, to + 2 * at, 2 * count);
      });
    if (problem.gradients.weights)
      with_elements<T>(problem.gradients.weights,
                       [&](auto* to) { convert(of_weights + q * count, to + at, count); });
  }
}

// kVectors is the depth in vectors, or 0 for any. `column` counts the heads of all images.
template <typename T, Parts kParts, int kVectors, typename Head = HeadTable<T>>
void pull_back(const AttentionBackward& problem, const SampleLevels& levels, int64_t column,
               int first_level, int end_level) {
  const int64_t image = column / problem.heads, head = column % problem.heads;
  const Level last = problem.levels[end_level - 1];
  const Head table(problem, image, head, problem.levels[first_level].start,
                   last.start + last.height * last.width);
  const int together = queries_in_a_run(problem);
  const int64_t padded = table.padded_depth();
  const Scratch<T> grad(together * padded);
  std::fill_n(grad.data(), together * padded, T(0));
  const T* grads[kRun];
  for (int i = 0; i < kRun; ++i)
    grads[i] = &grad[lesser(i / greater(problem.samples(), 1), together - 1) * padded];
  SampleRun<T> run;
  T products[4][kRun] = {};
  const int end = end_level * problem.points;
  for (int query = 0, queries; query < problem.queries; query += queries) {
    queries = lesser(together, problem.queries - query);
    const int64_t place = (image * problem.queries + query) * problem.heads + head;
    with_elements<T>({problem.output, problem.operands.value.dtype}, [&](auto* from) {
      for (int q = 0; q < queries; ++q)
        convert(from + place * problem.depth + q * problem.channels(), &grad[q * padded],
                problem.depth);
    });
    for (int first = first_level * problem.points; first < end; first += kRun) {
      const int count = lesser(end - first, kRun);
      run.read(problem, levels, place, queries, first, count);
      for (int corner = 0; corner < 4; ++corner) {
        spread<kVectors, kParts>(table, run.pixels[corner], run.factors[corner], queries * count,
                                 grads, products[corner]);
      }
      if (kParts & kProducts)
        write_sample_gradients(problem, levels, run, products, place, queries, first, count);
    }
  }
  if (kParts & kSums) table.write_gradients();
}

template <typename T>
void clear_value_gradient(const AttentionBackward& problem, const Threads& threads) {
  const Level last = problem.levels[problem.level_count - 1];
  const int64_t first = int64_t{problem.levels[0].start} * problem.channels();
  const int64_t size = int64_t{last.start + last.height * last.width} * problem.channels() - first;
  T* const gradient = static_cast<T*>(problem.gradients.value.data) + first;
  const int64_t step = 1 << 18, pieces = ceil_div(size, step);
  threads.parallel_for(problem.images * pieces, [&](int64_t item) {
    const int64_t begin = item % pieces * step;
    memset(gradient + item / pieces * problem.pixels * problem.channels() + begin, 0,
           lesser(step, size - begin) * sizeof(T));
  });
}

template <typename T, Parts kParts>
void run(const AttentionBackward& problem, Threads threads) {
  const int64_t columns = problem.images * problem.heads;
  const SampleLevels levels(problem);
  const double terms = double(problem.queries) * problem.samples() + problem.pixels;
  const double table_bytes =
      2. * problem.pixels * HeadTable<T>::padded_depth_of(problem) * sizeof(T);
  const double budget =
      double(columns) * problem.pixels * problem.depth * bytes_of(problem.operands.value.dtype);
  threads = threads.for_nanoseconds(columns * terms * (0.4 * problem.depth + 4));
  const bool in_place = bytes_of(problem.operands.value.dtype) == sizeof(T) &&
                        2. * problem.queries * problem.samples() < problem.pixels;
  if (in_place && kParts & kSums) clear_value_gradient<T>(problem, threads);
  if (!in_place) threads = threads.at_most(lesser((budget + (12 << 20)) / (table_bytes + 1), 1e6));
  // A cut must not move the ends of runs within a level, which would change the order of its sums.
  const bool may_cut = queries_in_a_run(problem) == 1 && kRun % problem.points == 0;
  const int cuts =
      may_cut ? lesser<int64_t>(ceil_div(threads.count(), columns), problem.level_count) : 1;
  // A thin head's rows are not padded, though it may be deeper than a vector of two doubles.
  const int64_t vectors = problem.depth <= kThin ? 0 : ceil_div(problem.depth, kLanes<T>);
  const auto body = in_place       ? pull_back<T, kParts, 0, HeadInPlace<T>>
                    : vectors == 2 ? pull_back<T, kParts, 2>
                    : vectors == 4 ? pull_back<T, kParts, 4>
                                   : pull_back<T, kParts, 0>;
  threads.parallel_for(columns * cuts, [&](int64_t item) {
    const int cut = item % cuts;
    body(problem, levels, item / cuts, problem.level_count * cut / cuts,
         problem.level_count * (cut + 1) / cuts);
  });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const AttentionBackward& problem, const Threads& threads) {
  if (problem.shape_columns != 0)
    return with_known_levels(problem,
                             [&](const AttentionBackward& part) { run_cpu<kIsa>(part, threads); });
  if (problem.images * problem.channels() == 0)
    return problem.clear_sample_gradients(
        [](void* data, int64_t bytes) { memset(data, 0, bytes); });
  with_compute_type(problem.operands.value.dtype, [&]<typename T>() {
    if (problem.wants_samples())
      (problem.gradients.value ? run<T, kBoth> : run<T, kProducts>)(problem, threads);
    else if (problem.gradients.value)
      run<T, kSums>(problem, threads);
  });
}

}  // namespace xla_ops
