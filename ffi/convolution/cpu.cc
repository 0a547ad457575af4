// The output, or the input's gradient. A task has one piece of some result channels, to which it
// adds a few source channels at a time. Weights are read in their own order.
#include "convolution/copies.h"
#include "runtime/gemm.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// The taps of one product, whose rows then stay in L1. Sums round alike for any number of threads.
constexpr int kDepth = 128;
constexpr int kMostRows = 192, kMostSums = 64 << 10;

// One source channel's tap.
struct Term {
  int64_t weight, source;
};

template <typename T>
struct Product {
  std::span<const Term> terms;
  const T* weights;
  int64_t weight_step;  // To the next result channel.
  const T* sources;
  T* sums;
  int64_t sum_step;
  bool accumulate;

  template <int Rows, int Vectors>
  XLA_OPS_INLINE void multiply_tile(int row, int64_t place) const {
    Vec<T> tile[Rows][Vectors];
    T* const to = sums + row * sum_step + place;
    const T* factors[Rows];
    XLA_OPS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      factors[r] = weights + (row + r) * weight_step;
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v) tile[r][v] = Vec<T>{};
    }
    const T* const from = sources + place;
    for (const Term term : terms) {
      Vec<T> values[Vectors];
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v) values[v] = load(from + term.source + v * kLanes<T>);
      XLA_OPS_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const Vec<T> factor = splat(factors[r][term.weight]);
        XLA_OPS_UNROLL
        for (int v = 0; v < Vectors; ++v) tile[r][v] = mul_add(factor, values[v], tile[r][v]);
      }
    }
    XLA_OPS_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      T* const sum = to + i / Vectors * sum_step + i % Vectors * kLanes<T>;
      store(sum, accumulate ? tile[i / Vectors][i % Vectors] + load(sum)
                            : tile[i / Vectors][i % Vectors]);
    }
  }

  template <int Vectors>
  [[gnu::noinline]] void multiply_panels(int rows, int64_t begin, int64_t end) const {
    const Product own = *this;  // Which the stores cannot change.
    for (int64_t place = begin; place < end; place += Vectors * kLanes<T>) {
      int row = 0;
      for (; rows - row >= 6 && rows - row != 8; row += 6)
        own.multiply_tile<6, Vectors>(row, place);
      for (; rows - row >= 4; row += 4) own.multiply_tile<4, Vectors>(row, place);
      for (; rows - row >= 2; row += 2) own.multiply_tile<2, Vectors>(row, place);
      if (row < rows) own.multiply_tile<1, Vectors>(row, place);
    }
  }

  void multiply(int rows, int64_t length) const {
    const int64_t vectors = ceil_div(length, kLanes<T>), rest = vectors % kPanelVectors;
    const int64_t whole = (vectors - rest) * kLanes<T>;
    multiply_panels<kPanelVectors>(rows, 0, whole);
    if (rest == 1) multiply_panels<1>(rows, whole, length);
    if constexpr (kPanelVectors == 4) {
      if (rest == 2) multiply_panels<2>(rows, whole, length);
      if (rest == 3) multiply_panels<3>(rows, whole, length);
    }
  }
};

// One side of the convolution.
struct Side {
  FloatBuffer array;
  int channels;  // Of a group.
  int64_t pixels;

  FloatBuffer at(int64_t group, int channel) const {
    return array + (group * channels + channel) * pixels;
  }
};

template <typename T>
class Convolver {
 public:
  Convolver(const Convolution& problem, int64_t batch) : problem_(problem) {
    const int64_t images = batch * problem.images;
    source_ = {problem.input + images * problem.channels() * problem.pixels(),
               problem.group_channels, problem.pixels()};
    result_ = {problem.output + images * problem.outputs() * problem.out_pixels(),
               problem.group_outputs, problem.out_pixels()};
    if (problem.transposed) std::swap(source_, result_);
    weight_ = problem.weight + batch * problem.outputs() * problem.group_channels * problem.taps();
  }

  void run(const Threads& threads) const {
    const int uses = lesser(result_.channels, kMostRows);
    const int pixels = std::clamp(kMostSums / uses, 512, 2048);
    const std::vector<Correlation> parts =
        problem_.transposed ? Correlation::transposed(problem_, uses, pixels)
                            : std::vector{Correlation::forward(problem_, uses, pixels)};
    int64_t phases = 1;
    for (const AxisWindow& axis : problem_.axes) phases *= lesser(axis.stride, axis.extent);
    if (source_.channels == 0 || (problem_.transposed && std::ssize(parts) < phases)) {
      const int64_t elements =
          result_.pixels * result_.channels * problem_.groups * problem_.images;
      memset(result_.array.data, 0, elements * result_.array.element_bytes());
    }
    for (const Correlation& part : parts) {
      if (source_.channels > 0) correlate(part, threads);
    }
  }

 private:
  void correlate(const Correlation& part, const Threads& threads) const {
    const int64_t pieces = part.pieces();
    const int64_t wanted = threads.count() == 1 ? 1 : ceil_div(4 * threads.count(), pieces);
    const int64_t groups = ceil_div(problem_.groups, wanted);
    const int64_t group_runs = ceil_div(problem_.groups, groups);
    const int64_t row_runs =
        greater(ceil_div(result_.channels, kMostRows),
                lesser(ceil_div(wanted, group_runs), ceil_div(result_.channels, 48)));
    const int rows =
        lesser<int64_t>(round_up(ceil_div(result_.channels, row_runs), 6), result_.channels);
    const int64_t blocks = ceil_div(result_.channels, rows);
    threads.parallel_for(pieces * group_runs * blocks, [&](int64_t item) {
      const int first_row = item % blocks * rows;
      const int64_t first_group = item / blocks / pieces * groups;
      fill(part, part.piece(item / blocks % pieces), first_group,
           lesser<int64_t>(first_group + groups, problem_.groups), first_row,
           lesser(rows, result_.channels - first_row));
    });
  }

  void fill(const Correlation& part, const Piece& piece, int64_t first_group, int64_t end_group,
            int first_row, int rows) const {
    const int64_t taps = problem_.taps(), used = part.taps().size();
    const int depth = std::clamp<int64_t>(ceil_div(kDepth, used), 1, source_.channels);
    const Copies<T> sources(depth, part.copy_size()), sums(rows, part.length());
    sources.clear();
    // A block of the weight, with a line for each of the convolution's outputs.
    const bool transposed = problem_.transposed;
    const Copies<T> weights(transposed ? depth : rows, (transposed ? rows : depth) * taps);
    const int64_t per_output = problem_.group_channels * taps;
    Runs line{{{}}, 1};

    std::vector<Term> terms;
    terms.reserve(depth * used);
    for (int c = 0; c < depth; ++c) {
      for (const Correlation::Tap& tap : part.taps()) {
        terms.push_back({c * (transposed ? weights.stride() : taps) + tap.number,
                         c * sources.stride() + tap.place});
      }
    }
    for (int64_t group = first_group; group < end_group; ++group) {
      for (int first = 0; first < source_.channels; first += depth) {
        const int count = lesser(depth, source_.channels - first);
        sources.read(source_.at(group, first), source_.pixels, count, piece.sources);
        const int64_t output = group * problem_.group_outputs + (transposed ? first : first_row);
        line.all[0] = {(transposed ? first_row : first) * taps, 0,
                       int((transposed ? rows : count) * taps)};
        weights.read(weight_ + output * per_output, per_output, transposed ? count : rows, line);
        Product<T>{std::span(terms).first(count * used),
                   weights.data(),
                   transposed ? taps : weights.stride(),
                   sources.data(),
                   sums.data(),
                   sums.stride(),
                   first > 0}
            .multiply(rows, piece.length);
      }
      sums.write(result_.at(group, first_row), result_.pixels, rows, piece.results);
    }
  }

  const Convolution& problem_;
  Side source_, result_;
  FloatBuffer weight_;
};

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const Convolution& problem, const Threads& threads) {
  if (problem.images == 0 || (problem.transposed ? problem.channels() : problem.outputs()) == 0)
    return;
  with_compute_type(problem.input.dtype, [&]<typename T>() {
    for (int64_t batch = 0; batch < problem.batches; ++batch)
      Convolver<T>(problem, batch).run(threads.for_nanoseconds(problem.nanoseconds()));
  });
}

}  // namespace xla_ops
