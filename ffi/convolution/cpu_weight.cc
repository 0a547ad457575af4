// The weight's gradient. Each element is the dot product of an output's row with a tap's row, over
// the pieces in order. A task has a block of them, and so each sum has one owner.
#include "convolution/copies.h"
#include "runtime/kernel.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA
namespace {

// Of a block, along its outputs and along its channels' taps.
constexpr int kMostOutputs = 96, kMostTerms = 288, kMostChannels = 96;

template <typename T>
struct Dots {
  const T* grads;
  int64_t grad_step;
  const T* sources;
  std::span<const int64_t> places;  // Of each tap of each channel.
  int64_t length;
  T* sums;
  int64_t sum_step;

  template <int Rows, int Columns>
  [[gnu::noinline]] void add_tile(int row, int64_t column) const {
    constexpr int lanes = kLanes<T>;
    const int columns = lesser<int64_t>(Columns, places.size() - column);
    const T* taps[Columns];
    XLA_OPS_UNROLL
    for (int c = 0; c < Columns; ++c) taps[c] = sources + places[column + lesser(c, columns - 1)];
    constexpr int kVectors = ceil_div(Rows * Columns, lanes);
    Vec<T> tile[kVectors][lanes] = {};
    const T* const grad = grads + row * grad_step;
    for (int64_t place = 0; place < length; place += lanes) {
      Vec<T> factors[Rows];
      XLA_OPS_UNROLL
      for (int r = 0; r < Rows; ++r) factors[r] = load(grad + r * grad_step + place);
      XLA_OPS_UNROLL
      for (int c = 0; c < Columns; ++c) {
        Vec<T> value = load(taps[c] + place);
        keep_in_register(value);
        XLA_OPS_UNROLL
        for (int r = 0; r < Rows; ++r) {
          Vec<T>& sum = tile[(r * Columns + c) / lanes][(r * Columns + c) % lanes];
          sum = mul_add(factors[r], value, sum);
        }
      }
    }
    T totals[kVectors * lanes];
    XLA_OPS_UNROLL
    for (int i = 0; i < kVectors; ++i) store(totals + i * lanes, sum_each(tile[i]));
    XLA_OPS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      T* const to = sums + (row + r) * sum_step + column;
      if (columns == Columns) {
        XLA_OPS_UNROLL
        for (int c = 0; c < Columns; ++c) to[c] += totals[r * Columns + c];
      } else {
        for (int c = 0; c < columns; ++c) to[c] += totals[r * Columns + c];
      }
    }
  }

  void add(int rows) const {
    constexpr int kColumns = kIsa == Isa::kAvx512 ? 6 : 3;
    const int whole = rows / 4 * 4;
    for (size_t column = 0; column < places.size(); column += kColumns) {
      for (int row = 0; row < whole; row += 4) add_tile<4, kColumns>(row, column);
    }
    for (size_t column = 0; column < places.size(); column += 9) {
      for (int row = whole; row < rows; ++row) add_tile<1, 9>(row, column);
    }
  }
};

struct Block {
  int64_t first_group, groups;
  int first_output, outputs, first_channel, channels;
};

template <typename T>
void add_up(const ConvolutionProblem& problem, const Correlation& plan, int64_t batch,
            Block block) {
  const int64_t taps = problem.taps(), terms = block.channels * taps,
                images = batch * problem.images;
  const Copies<T> sources(block.channels, plan.copy_size()), grads(block.outputs, plan.length());
  const Scratch<T> sums(block.groups * block.outputs * terms);
  std::fill_n(sums.data(), block.groups * block.outputs * terms, T(0));
  std::vector<int64_t> places;
  places.reserve(terms);
  for (int c = 0; c < block.channels; ++c) {
    for (const Correlation::Tap& tap : plan.taps())
      places.push_back(c * sources.stride() + tap.place);
  }

  const auto first_output = [&](int64_t i) {
    return (block.first_group + i) * problem.group_outputs + block.first_output;
  };
  for (int64_t index = 0, pieces = plan.pieces(); index < pieces; ++index) {
    const Piece piece = plan.piece(index);
    sources.clear(), grads.clear();
    for (int64_t i = 0; i < block.groups; ++i) {
      const int64_t channel =
          (block.first_group + i) * problem.group_channels + block.first_channel;
      sources.read(problem.input + (images * problem.channels() + channel) * problem.pixels(),
                   problem.pixels(), block.channels, piece.sources);
      grads.read(
          problem.output + (images * problem.outputs() + first_output(i)) * problem.out_pixels(),
          problem.out_pixels(), block.outputs, piece.results);
      Dots<T>{grads.data(), grads.stride(), sources.data(),
              places,       piece.length,   &sums[i * block.outputs * terms],
              terms}
          .add(block.outputs);
    }
  }
  with_elements<T>(problem.weight, [&](auto* weight) {
    for (int64_t line = 0; line < block.groups * block.outputs; ++line) {
      const int64_t output =
          batch * problem.outputs() + first_output(line / block.outputs) + line % block.outputs;
      convert(&sums[line * terms],
              weight + (output * problem.group_channels + block.first_channel) * taps, terms);
    }
  });
}

// Near-equal parts of `total`, in multiples of `unit`.
int part_of(int total, int64_t parts, int unit) {
  return lesser<int64_t>(round_up(ceil_div(total, parts), unit), total);
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const ConvolutionWeight& problem, const Threads& all_threads) {
  const int64_t elements =
      problem.batches * problem.outputs() * problem.group_channels * problem.taps();
  if (elements == 0) return;
  if (problem.images == 0) {
    memset(problem.weight.data, 0, elements * problem.weight.element_bytes());
    return;
  }
  const Threads threads = all_threads.for_nanoseconds(problem.nanoseconds());
  const int uses = lesser(problem.group_outputs, kMostOutputs);
  const Correlation plan = Correlation::forward(problem, uses, uses > 16 ? 640 : 2048);

  const int64_t wanted = threads.count() == 1 ? 1 : 2 * threads.count();
  const int groups = part_of(problem.groups, 2 * wanted, 1);
  const int64_t group_runs = ceil_div(problem.groups, groups);
  const int64_t most_channels = std::clamp<int64_t>(kMostTerms / problem.taps(), 1, kMostChannels);
  int64_t channel_runs = ceil_div(problem.group_channels, most_channels);
  int64_t output_runs = ceil_div(problem.group_outputs, kMostOutputs);
  // The longer side of a block is cut, since both are copied again for each.
  while (group_runs * channel_runs * output_runs < wanted)
    ++(problem.group_channels / channel_runs > problem.group_outputs / output_runs ? channel_runs
                                                                                   : output_runs);
  const int channels = part_of(problem.group_channels, channel_runs, problem.taps() == 1 ? 6 : 2);
  const int outputs = part_of(problem.group_outputs, output_runs, 4);
  channel_runs = ceil_div(problem.group_channels, channels);
  output_runs = ceil_div(problem.group_outputs, outputs);

  threads.parallel_for(
      problem.batches * group_runs * output_runs * channel_runs, [&](int64_t item) {
        const int channel = item % channel_runs * channels;
        const int output = (item /= channel_runs) % output_runs * outputs;
        const int64_t group = (item /= output_runs) % group_runs * groups;
        const Block block{group,   lesser<int64_t>(groups, problem.groups - group),
                          output,  lesser(outputs, problem.group_outputs - output),
                          channel, lesser(channels, problem.group_channels - channel)};
        with_compute_type(problem.input.dtype, [&]<typename T>() {
          add_up<T>(problem, plan, item / group_runs, block);
        });
      });
}

}  // namespace xla_ops
