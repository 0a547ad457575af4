// The backward pass, in waves of a few tiles. First each tile finds the gradient of its columns,
// and from it those of its offsets and masks. Then each slice of the input and each block of the
// weights adds up the wave. Every sum so has one owner and one order, whatever the threads.
#include "deform_conv2d/samples.h"
#include "deform_conv2d/weights.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// Adds a slice's share of the offset and mask gradients, which have one row a channel. `slopes`
// and `mask_slopes` start at the slice's offset group.
template <typename T>
void add_sample_gradients(const Columns<T>& columns, const T* map, const T* grads, T* slopes,
                          T* mask_slopes, int64_t stride) {
  constexpr int lanes = kLanes<T>;
  const int64_t right = columns.width, below = columns.pitch * right, row_stride = columns.stride();
  const int tail = columns.width % lanes, whole = columns.width - tail;
  const Samples<T>* group = columns.samples;
  for (int first = 0; first < columns.pixels; first += lanes) {
    for (int64_t tap = 0; tap < columns.taps; ++tap, ++group) {
      // Each corner's product with the gradient, still to be summed across its vector.
      Vec<T> products[4][lanes];
      for (int lane = 0; lane < lanes; ++lane) {
        Vec<T> sums[4] = {};
        if (first + lane < columns.pixels) {
          const T* grad = grads + (first + lane) * row_stride + tap * right;
          const T* cell = map + group->cell[lane] * right;
          const T* corners[4] = {cell, cell + right, cell + below, cell + below + right};
          for (int c = 0; c < whole; c += lanes) {
            XLA_OPS_UNROLL
            for (int k = 0; k < 4; ++k)
              sums[k] = mul_add(load(grad + c), load(corners[k] + c), sums[k]);
          }
          if (tail > 0) {
            XLA_OPS_UNROLL
            for (int k = 0; k < 4; ++k) {
              sums[k] = mul_add(load(grad + whole, tail), load(corners[k] + whole, tail), sums[k]);
            }
          }
        }
        XLA_OPS_UNROLL
        for (int k = 0; k < 4; ++k) products[k][lane] = sums[k];
      }
      Vec<T> corner[4];
      for (int k = 0; k < 4; ++k) corner[k] = sum_each(products[k]);

      const Vec<T> down = load(group->y_fraction), across = load(group->x_fraction);
      const Vec<T> upper = corner[0] * (1 - across) + corner[1] * across;
      const Vec<T> lower = corner[2] * (1 - across) + corner[3] * across;
      const Vec<T> sideways = (corner[1] - corner[0]) * (1 - down) + (corner[3] - corner[2]) * down;
      const auto add = [&](T* row, Vec<T> term) { store(row + first, load(row + first) + term); };
      add(slopes + 2 * tap * stride, load(group->mask) * (lower - upper));
      add(slopes + (2 * tap + 1) * stride, load(group->mask) * sideways);
      add(mask_slopes + tap * stride, upper * (1 - down) + lower * down);
    }
  }
}

// The transpose of Columns::gather.
template <typename T>
void scatter(const Columns<T>& columns, const T* grads, T* map) {
  const int width = columns.width;
  const int64_t steps[4] = {0, width, int64_t{columns.pitch} * width,
                            (columns.pitch + 1LL) * width};
  columns.for_each_sample([&](const Samples<T>& group, int lane, int64_t place,
                              int64_t cell) __attribute__((always_inline)) {
    const auto add = [&](int c, auto... count) __attribute__((always_inline)) {
      // All loads come first: one that overlaps a masked store would wait for it.
      Vec<T> sums[4];
      const Vec<T> grad = load(grads + place + c, count...);
      XLA_OPS_UNROLL
      for (int k = 0; k < 4; ++k) {
        sums[k] =
            mul_add(splat(group.weights[k][lane]), grad, load(map + cell + steps[k] + c, count...));
      }
      XLA_OPS_UNROLL
      for (int k = 0; k < 4; ++k) store(map + cell + steps[k] + c, sums[k], count...);
    };
    int c = 0;
    for (; c + kLanes<T> <= width; c += kLanes<T>) add(c);
    if (c < width) add(c, width - c);
  });
}

template <typename T>
class Backward {
 public:
  explicit Backward(const DeformConvBackward& problem)
      : problem_(problem),
        wanted_(problem.gradients),
        slices_(slices_of<T>(problem)),
        images_at_once_(BorderedMaps<T>::images_at_once(problem)),
        maps_(problem, slices_, images_at_once_),
        map_sums_(problem, slices_, wanted_.input ? images_at_once_ : 0),
        weights_(problem, slices_, true),
        column_starts_(slices_.size() + 1),
        grad_stride_(padded_stride<T>(problem.outputs())),
        bias_sums_(problem.outputs()) {
    for (size_t i = 0; i < slices_.size(); ++i) {
      column_starts_[i + 1] =
          column_starts_[i] + Columns<T>::stride_for(problem.taps(), slices_[i].width);
    }
    weight_sums_ = Scratch<T>(column_starts_.back() * problem.group_outputs);
  }

  void run(const Threads& threads) {
    const int tile_size = Tiling(problem_, 0, 0, 2 * kGemmRows).size;
    const int64_t sample_groups = problem_.offset_groups * sample_count<T>(problem_, tile_size);
    const int64_t tile_bytes = tile_size * (grad_stride_ + 2 * column_starts_.back()) * sizeof(T) +
                               sample_groups * sizeof(Samples<T>);
    const int64_t most_tiles = Tiling(problem_, 0, images_at_once_, tile_size).count();
    wave_.resize(lesser(greater<int64_t>((6 << 20) / tile_bytes, threads.count()), most_tiles));
    if (std::ssize(wave_) < most_tiles)
      wave_.resize(wave_.size() / threads.count() * threads.count());
    for (TileState& state : wave_) {
      state.grad = Scratch<T>(tile_size * grad_stride_);
      state.columns = Scratch<T>(tile_size * column_starts_.back());
      state.column_grads = Scratch<T>(tile_size * column_starts_.back());
      state.samples = Scratch<Samples<T>>(sample_groups);
    }
    for (int64_t batch = 0; batch < problem_.batches; ++batch) run_batch(batch, tile_size, threads);
  }

 private:
  struct TileState {
    Tile tile;
    Scratch<T> grad, columns, column_grads;
    Scratch<Samples<T>> samples;
  };

  static constexpr int kOutputsAtOnce = 4 * kGemmRows;

  void run_batch(int64_t batch, int tile_size, const Threads& threads) {
    if (wanted_.has_maps()) weights_.pack(batch, threads);
    if (wanted_.weight)
      std::fill_n(weight_sums_.data(), column_starts_.back() * problem_.group_outputs, T(0));
    std::fill_n(bias_sums_.data(), problem_.outputs(), T(0));
    for (int64_t done = 0; done < problem_.images; done += images_at_once_) {
      const int64_t first = batch * problem_.images + done;
      const int64_t images = lesser(images_at_once_, problem_.images - done);
      if (wanted_.weight || wanted_.has_samples())
        maps_.fill_from(problem_.operands.input, first, images, threads);
      if (wanted_.input) map_sums_.clear(first, images, threads);
      const Tiling tiles(problem_, first, images, tile_size);
      for (int64_t next = 0; next < tiles.count(); next += wave_.size()) {
        const std::span<TileState> wave(wave_.data(),
                                        lesser<int64_t>(wave_.size(), tiles.count() - next));
        threads.parallel_for(wave.size(), [&](int64_t i) {
          wave[i].tile = tiles[next + i];
          differentiate(wave[i]);
        });
        add_up(wave, threads);
      }
      if (wanted_.input) map_sums_.write_to(wanted_.input, images, threads);
    }
    write_weight_gradients(batch, threads);
  }

  Samples<T>* samples_of(const TileState& state, int offset_group) const {
    return state.samples.data() + offset_group * sample_count<T>(problem_, state.tile.size);
  }

  Columns<T> columns_of(const TileState& state, size_t slice) const {
    return {problem_, samples_of(state, slices_[slice].offset_group), state.tile, slices_[slice]};
  }

  void differentiate(const TileState& state) const {
    const Tile tile = state.tile;
    TileMatrix<T>{problem_,          tile,        problem_.outputs(), Order::kPixelMajor,
                  state.grad.data(), grad_stride_}
        .read(problem_.output);
    const TileOffsets<T> offsets(problem_, tile);
    for (int g = 0; g < problem_.offset_groups; ++g) offsets.locate(g, samples_of(state, g));

    const int64_t channels = TileOffsets<T>::mask_channels(problem_),
                  stride = padded_stride<T>(tile.size);
    const Scratch<T> slopes(3 * channels * stride);
    T* const mask_slopes = &slopes[2 * channels * stride];
    std::fill_n(slopes.data(), 3 * channels * stride, T(0));
    for (size_t i = 0; i < slices_.size(); ++i) {
      const Slice& slice = slices_[i];
      const Columns<T> columns = columns_of(state, i);
      T* const grads = &state.column_grads[tile.size * column_starts_[i]];
      if (wanted_.has_maps()) {
        weights_.multiply(i, tile.size, &state.grad[slice.group * problem_.group_outputs],
                          grad_stride_, grads, columns.stride());
      }
      if (wanted_.weight)
        columns.gather(maps_.of(tile.image, slice), &state.columns[tile.size * column_starts_[i]]);
      if (!wanted_.has_samples()) continue;
      const int64_t row = int64_t{slice.offset_group} * problem_.taps() * stride;
      add_sample_gradients(columns, maps_.of(tile.image, slice), grads, &slopes[2 * row],
                           mask_slopes + row, stride);
    }
    if (wanted_.offset)
      TileMatrix<T>{problem_, tile, 2 * channels, Order::kChannelMajor, slopes.data(), stride}
          .write(wanted_.offset);
    if (!wanted_.mask) return;
    TileMatrix<T>{problem_, tile, channels, Order::kChannelMajor, mask_slopes, stride}.write(
        wanted_.mask);
  }

  void add_up(std::span<const TileState> wave, const Threads& threads) const {
    const int64_t slices = slices_.size(), of_input = wanted_.input ? slices : 0;
    const int64_t blocks = wanted_.weight ? ceil_div(problem_.group_outputs, kOutputsAtOnce) : 0;
    threads.parallel_for(of_input + slices * blocks + bool(wanted_.bias), [&](int64_t item) {
      for (const TileState& state : wave) {
        if (item < of_input) {
          scatter(columns_of(state, item),
                  &state.column_grads[state.tile.size * column_starts_[item]],
                  map_sums_.of(state.tile.image, slices_[item]));
        } else if (item < of_input + slices * blocks) {
          add_to_weights(state, (item - of_input) / blocks,
                         (item - of_input) % blocks * kOutputsAtOnce);
        } else {
          add_to_bias(state);
        }
      }
    });
  }

  // A slice's sums have a row for each output of its group, laid out as its columns are.
  T* weight_sums_of(size_t slice) const {
    return weight_sums_.data() + column_starts_[slice] * problem_.group_outputs;
  }

  void add_to_weights(const TileState& state, size_t slice, int first_output) const {
    const Columns<T> columns = columns_of(state, slice);
    const T* grad = &state.grad[slices_[slice].group * problem_.group_outputs + first_output];
    const T* gathered = &state.columns[state.tile.size * column_starts_[slice]];
    if (slices_[slice].groups > 1) {
      return NarrowGroups<T>(problem_, slices_[slice], true)
          .add_weight_gradient(state.tile.size, grad, grad_stride_, gathered, columns.stride(),
                               weight_sums_of(slice));
    }
    gemm<T>(lesser(kOutputsAtOnce, problem_.group_outputs - first_output), columns.length(),
            state.tile.size, {grad, 1, grad_stride_},
            RightOperand<T>::row_major(gathered, columns.stride()),
            weight_sums_of(slice) + first_output * columns.stride(), columns.stride(), true);
  }

  void add_to_bias(const TileState& state) const {
    const T one = 1;
    gemm<T>(1, problem_.outputs(), state.tile.size, {&one, 0, 0},
            RightOperand<T>::row_major(state.grad.data(), grad_stride_), bias_sums_.data(), 0,
            true);
  }

  void write_weight_gradients(int64_t batch, const Threads& threads) const {
    const int64_t taps = problem_.taps(), outputs = problem_.outputs();
    threads.parallel_for(wanted_.weight ? slices_.size() : 0, [&](int64_t i) {
      const int64_t width = slices_[i].width, stride = column_starts_[i + 1] - column_starts_[i];
      with_elements<T>(wanted_.weight, [&](auto* to) {
        to += weight_offset(problem_, batch, slices_[i]);
        const int64_t each = width / slices_[i].groups;
        for (int64_t first = 0; first < width; first += each) {
          for (int64_t o = 0; o < problem_.group_outputs; ++o, to += problem_.group_channels * taps)
            transpose_matrix(weight_sums_of(i) + o * stride + first, width, to, taps, taps, each);
        }
      });
    });
    if (!wanted_.bias) return;
    with_elements<T>(wanted_.bias,
                     [&](auto* to) { convert(bias_sums_.data(), to + batch * outputs, outputs); });
  }

  const DeformConvBackward& problem_;
  const DeformArrays& wanted_;
  std::vector<Slice> slices_;
  int64_t images_at_once_;
  BorderedMaps<T> maps_;
  BorderedMaps<T> map_sums_;
  PackedWeights<T> weights_;
  std::vector<int64_t> column_starts_;  // For each slice, the row strides of those before it.
  int64_t grad_stride_;
  Scratch<T> weight_sums_, bias_sums_;
  std::vector<TileState> wave_;
};

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const DeformConvBackward& problem, const Threads& threads) {
  with_compute_type(problem.output.dtype, [&]<typename T>() {
    Backward<T>(problem).run(threads_worth_waking(threads, problem));
  });
}

}  // namespace xla_ops
