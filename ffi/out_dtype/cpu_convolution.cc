// A product of the weights with patches of the input, which are gathered a block at a time.
#include <vector>

#include "out_dtype/multiply.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// For some neighbouring outputs, a row of what each tap of each channel reads.
template <typename S>
class Patches {
  using Row = typename VectorOf<S, kBlockColumns>::type;

 public:
  // Rows are written left to right in whole blocks, so each has room to overrun.
  static constexpr int kPitch = 2 * kBlockColumns;

  Patches(const IntConvolution& p, int most_rows, const S* input_end)
      : p_(p), rows_(int64_t{most_rows} * kPitch), input_end_(input_end) {}

  // The next outputs start at `first`, and those after them follow on.
  void start_at(int first) {
    const int line = first / p_.x.out_extent;
    z_ = line / p_.y.out_extent, y_ = line % p_.y.out_extent, x_ = first % p_.x.out_extent;
  }

  void take_next(int columns) {
    lines_.clear();
    for (int column = 0, count; column < columns; column += count) {
      count = lesser(p_.x.out_extent - x_, columns - column);
      lines_.push_back({column, count, z_, y_, x_});
      if ((x_ += count) < p_.x.out_extent) continue;
      x_ = 0;
      if (++y_ == p_.y.out_extent) y_ = 0, ++z_;
    }
  }

  const S* row(int i) const { return rows_.data() + i * kPitch; }

  // Row k is tap `k % taps` of channel `k / taps`. This gathers `count` of them from `first`.
  void gather(const S* planes, int64_t first, int count) {
    const int taps = p_.taps();
    int64_t channel = 0;
    int x = 0, y = 0, z = 0;
    if (first > 0) {
      const int tap = first % taps, line = tap / p_.x.kernel;
      channel = first / taps, x = tap % p_.x.kernel, y = line % p_.y.kernel, z = line / p_.y.kernel;
    }
    const int each = count / taps, more = count % taps;
    for (int i = 0; i < lesser(taps, count); ++i) {
      const Channels channels{planes + channel * p_.pixels(), rows_.data() + i * kPitch,
                              each + (i < more)};
      for (const Line& line : lines_) gather_line(channels, line, z, y, x);
      if (++x == p_.x.kernel) x = 0, ++y;
      if (y == p_.y.kernel) y = 0, ++z;
      if (z == p_.z.kernel) z = 0, ++channel;
    }
  }

 private:
  // Outputs that differ in x alone.
  struct Line {
    int column, count, z, y, x;
  };

  // One tap's rows.
  struct Channels {
    const S* planes;
    S* rows;
    int count;
  };

  void gather_line(Channels channels, const Line& line, int tap_z, int tap_y, int tap_x) const {
    const int z = p_.z.source(line.z, tap_z, p_.transposed);
    const int y = p_.y.source(line.y, tap_y, p_.transposed);
    const auto x = [&](int i) { return p_.x.source(line.x + i, tap_x, p_.transposed); };
    int begin = z < 0 || y < 0 ? line.count : 0, end = line.count;
    while (begin < end && x(begin) < 0) ++begin;
    while (begin < end && x(end - 1) < 0) --end;
    // A transposed convolution spreads its input out, where another skips over it.
    const int spread = p_.transposed ? p_.x.stride : 1, skip = p_.transposed ? 1 : p_.x.stride;
    const int64_t from_step = p_.pixels(), to_step = int64_t{p_.taps()} * kPitch;
    S* const to = channels.rows + line.column;
    const auto clear = [&](int column) {
      for (int c = 0; c < channels.count; ++c) memset(to + c * to_step + column, 0, sizeof(Row));
    };
    if (begin > 0 || spread > 1) clear(0);
    if (begin == end) return;
    const S* from = channels.planes + (z * p_.y.extent + y) * p_.x.extent + x(begin);
    int c = 0;
    const auto copy_blocks = [&]<int Skip>() {
      if (spread > 1 || skip != Skip) return;
      for (; c < channels.count && input_end_ - from - c * from_step >= Skip * kBlockColumns; ++c) {
        const S* __restrict__ source = from + c * from_step;
        S* __restrict__ target = to + c * to_step + begin;
        for (int i = 0; i < kBlockColumns; ++i) target[i] = source[i * Skip];
      }
    };
    copy_blocks.template operator()<1>();
    copy_blocks.template operator()<2>();
    for (; c < channels.count; ++c) {
      for (int64_t i = begin, at = c * from_step; i < end; i += spread, at += skip)
        to[c * to_step + i] = from[at];
    }
    if (end < line.count) clear(end);
  }

  const IntConvolution& p_;
  Scratch<S> rows_;
  const S* input_end_;
  std::vector<Line> lines_;
  int z_ = 0, y_ = 0, x_ = 0;
};

template <typename Dot, typename S>
void convolve(const IntConvolution& p, uint32_t flip, const Threads& all_threads) {
  using Word = typename Dot::Word;
  const int depth = p.depth(), pixels = p.out_pixels();
  const int64_t outputs = int64_t{p.groups} * p.group_outputs, images = p.batches * p.images;
  const Threads threads = all_threads.for_nanoseconds(
      nanoseconds_for<Dot>(1.0 * images * (outputs + 16.0 * p.groups) * pixels, depth));
  const LeftRows<Dot> weights(p.weight, p.batches * outputs, depth, flip, p.bias, threads);
  const Converted<S> input(p.input, p.pixels(), p.pixels(), threads);

  // Patches are gathered this many rows at once: part of a deep group, or several shallow ones.
  constexpr int step = 288 * kPerWord<Dot>, shallow_rows = 192;
  const int groups_at_once = std::clamp(shallow_rows / greater(depth, 1), 1, p.groups);
  const int64_t across = ceil_div(pixels, kBlockColumns), sets = ceil_div(p.groups, groups_at_once);
  const int64_t height = rows_per_task(p.group_outputs, images * sets * across, threads);
  const int64_t down = ceil_div(p.group_outputs, height);
  // Tasks [begin, end) differ only in their columns.
  const auto run_tasks = [&](int64_t begin, int64_t end) {
    const int64_t top = begin / across % down * height, rest = begin / across / down;
    const int64_t group = rest % sets * groups_at_once, image = rest / sets;
    const int64_t first_row = image / p.images * outputs;
    const int groups = lesser<int64_t>(groups_at_once, p.groups - group);
    const S* planes = input.data() + (image * p.groups + group) * p.group_channels * p.pixels();
    Patches<S> patches(p, groups * lesser(step, depth), input.data() + p.input.elements);
    RightBlock<Dot> block(lesser(step, depth), kBlockColumns, flip);
    int64_t first = begin % across * kBlockColumns;
    for (patches.start_at(first); begin < end; ++begin, first += kBlockColumns) {
      const int columns = lesser<int64_t>(kBlockColumns, pixels - first);
      patches.take_next(columns);
      int64_t done = 0;
      do {
        const int count = lesser<int64_t>(step, depth - done);
        patches.gather(planes, done, groups * count);
        for (int g = 0; g < groups; ++g) {
          const int64_t output = (group + g) * p.group_outputs + top;
          Word* to = static_cast<Word*>(p.result) + (image * outputs + output) * pixels + first;
          block.pack_rows(patches.row(g * count), Patches<S>::kPitch, count, columns);
          multiply(weights, first_row + output, lesser(height, p.group_outputs - top), done, block,
                   {to, pixels});
        }
      } while ((done += step) < depth);
    }
  };
  // Neighbouring tasks write to the same cache lines, so a thread takes a run of them.
  const int64_t tasks = images * sets * down * across;
  threads.parallel_ranges(tasks, ceil_div(tasks, 16 * threads.count()),
                          [&](int64_t begin, int64_t end) {
                            for (int64_t next; begin < end; begin = next)
                              run_tasks(begin, next = lesser(end, round_up(begin + 1, across)));
                          });
}

void convolution(const IntConvolution& p, const Threads& threads) {
  if (p.batches == 0 || p.images == 0 || p.groups == 0 || p.group_outputs == 0) return;
  with_dot(p.weight.dtype, p.input.dtype, p.result_dtype,
           [&]<typename Dot, typename S>(uint32_t flip) { convolve<Dot, S>(p, flip, threads); });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const IntConvolution& problem, const Threads& threads) {
  convolution(problem, threads);
}

}  // namespace xla_ops
