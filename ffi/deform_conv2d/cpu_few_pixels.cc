// The forward pass for outputs of too few pixels to repay packing the weights. Each pixel's samples
// are gathered in the weights' own order, so that a result is a dot product with them as they lie.
#include "deform_conv2d/few_pixels.h"
#include "runtime/memory.h"

XLA_OPS_BEGIN_ISA
namespace {

// Where element (image, channel, pixel) of a feature map is.
struct Strides {
  int64_t image, channel, pixel;

  Strides(const DeformProblem& problem, int64_t channels, int64_t pixels)
      : image(channels * pixels),
        channel(problem.channels_last ? 1 : pixels),
        pixel(problem.channels_last ? channels : 1) {}

  int64_t at(int64_t n, int64_t c, int64_t p) const { return n * image + c * channel + p * pixel; }
};

// Writes [channels, taps] samples for one output pixel.
template <typename S, typename T>
void gather(const DeformProblem& problem, const S* input, int64_t image, int64_t pixel, T* row) {
  const int64_t taps = problem.taps(), depth = problem.channels() / problem.offset_groups;
  const Strides maps(problem, problem.channels(), problem.pixels());
  const Strides masks(problem, problem.offset_groups * taps, problem.out_pixels());
  const Strides offsets(problem, 2 * problem.offset_groups * taps, problem.out_pixels());
  const AnyFloats shifts = problem.operands.offset.floats();
  const int out_y = pixel / problem.x.out_extent, out_x = pixel % problem.x.out_extent;
  for (int64_t i = 0; i < problem.offset_groups * taps; ++i) {
    const int64_t group = i / taps, tap = i % taps;
    const T y = T(problem.y.tap_position(out_y, tap / problem.x.kernel)) +
                shifts.get<T>(offsets.at(image, 2 * i, pixel));
    const T x = T(problem.x.tap_position(out_x, tap % problem.x.kernel)) +
                shifts.get<T>(offsets.at(image, 2 * i + 1, pixel));
    const T mask =
        problem.has_mask ? problem.operands.mask.floats().get<T>(masks.at(image, i, pixel)) : 1;
    T* const to = row + group * depth * taps + tap;
    const bool is_near = y >= -1 && y < problem.y.extent && x >= -1 && x < problem.x.extent;
    const T nothing = (y == y && x == x ? 0 : kNaN<T>)*mask;
    for (int64_t c = 0; c < depth; ++c) to[c * taps] = nothing;
    if (!is_near) continue;
    const int top = std::floor(y), left = std::floor(x);
    for (int corner = 0; corner < 4; ++corner) {
      const int at_y = top + corner / 2, at_x = left + corner % 2;
      if (at_y < 0 || at_y >= problem.y.extent || at_x < 0 || at_x >= problem.x.extent) continue;
      const T down = y - top, across = x - left;
      const T weight = (corner / 2 ? down : 1 - down) * mask * (corner % 2 ? across : 1 - across);
      const S* from =
          input + maps.at(image, group * depth, int64_t{at_y} * problem.x.extent + at_x);
      for (int64_t c = 0; c < depth; ++c)
        to[c * taps] = mul_add(weight, T(from[c * maps.channel]), to[c * taps]);
    }
  }
}

constexpr int kOutputsAtOnce = 4;

// Of `Rows` rows of samples with up to four outputs' weights. A missing output repeats the last.
template <int Rows, typename S, typename T>
XLA_OPS_INLINE void dot_products(const T* samples, int64_t pitch, const S* weights, int outputs,
                                 int64_t length, T* results) {
  Vec<T> sums[Rows][kOutputsAtOnce] = {};
  const auto add = [&](int64_t k, auto... count) __attribute__((always_inline)) {
    XLA_OPS_UNROLL
    for (int o = 0; o < kOutputsAtOnce; ++o) {
      const Vec<T> weight = load(weights + lesser(o, outputs - 1) * length + k, count...);
      XLA_OPS_UNROLL
      for (int r = 0; r < Rows; ++r)
        sums[r][o] = mul_add(weight, load(samples + r * pitch + k, count...), sums[r][o]);
    }
  };
  int64_t k = 0;
  for (; k + kLanes<T> <= length; k += kLanes<T>) add(k);
  if (k < length) add(k, int(length - k));
  XLA_OPS_UNROLL
  for (int i = 0; i < Rows * kOutputsAtOnce; ++i)
    results[i] = sum_of_lanes(sums[i / kOutputsAtOnce][i % kOutputsAtOnce]);
}

template <typename S, typename T>
void multiply(const S* weights, int outputs, int64_t length, const T* samples, int64_t pitch,
              int64_t rows, T* results) {
  constexpr int together = kIsa == Isa::kAvx512 ? 4 : 2;
  int64_t r = 0;
  for (; r + together <= rows; r += together)
    dot_products<together>(samples + r * pitch, pitch, weights, outputs, length,
                           results + r * kOutputsAtOnce);
  for (; r < rows; ++r)
    dot_products<1>(samples + r * pitch, pitch, weights, outputs, length,
                    results + r * kOutputsAtOnce);
}

// For some output pixels, which are counted over the images of all batches.
template <typename T>
void convolve(const DeformProblem& problem, int64_t batch, int64_t first, int64_t rows,
              const Threads& threads) {
  const int64_t length = int64_t{problem.group_channels} * problem.taps(),
                pixels = problem.out_pixels();
  const int64_t pitch = round_up(problem.groups * length, kLanes<T>) | kLanes<T>;
  const Scratch<T> samples(rows * pitch);
  threads.for_nanoseconds(2. * rows * pitch).parallel_for(rows, [&](int64_t r) {
    with_elements<T>(problem.operands.input, [&](const auto* input) {
      gather(problem, input, (first + r) / pixels, (first + r) % pixels, &samples[r * pitch]);
    });
  });
  const Strides outputs(problem, problem.outputs(), pixels);
  int64_t places[kMostFewPixels];
  for (int64_t r = 0; r < rows; ++r)
    places[r] = outputs.at((first + r) / pixels, 0, (first + r) % pixels);
  const int64_t blocks = ceil_div(problem.group_outputs, kOutputsAtOnce);
  threads.parallel_ranges(problem.groups * blocks, 8, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t group = item / blocks, within = item % blocks * kOutputsAtOnce;
      const int64_t output = group * problem.group_outputs + within,
                    own = batch * problem.outputs() + output;
      const int count = lesser<int64_t>(kOutputsAtOnce, problem.group_outputs - within);
      T results[kMostFewPixels * kOutputsAtOnce];
      with_elements<T>(problem.operands.weight, [&](const auto* weights) {
        multiply(weights + own * length, count, length, &samples[group * length], pitch, rows,
                 results);
      });
      with_elements<T>(problem.output, [&]<typename S>(S* to) {
        for (int o = 0; o < count; ++o) {
          const T bias = problem.has_bias ? problem.operands.bias.floats().get<T>(own + o) : 0;
          for (int64_t r = 0; r < rows; ++r)
            to[places[r] + (output + o) * outputs.channel] =
                S(results[r * kOutputsAtOnce + o] + bias);
        }
      });
    }
  });
}

}  // namespace

void convolve_few_pixels(const DeformProblem& problem, const Threads& all_threads) {
  const int64_t rows = problem.images * problem.out_pixels();
  const double weights = double(problem.outputs()) * problem.group_channels * problem.taps();
  const Threads threads = all_threads.for_nanoseconds(weights * (0.1 + 0.02 * rows));
  with_compute_type(problem.output.dtype, [&]<typename T>() {
    for (int64_t batch = 0; batch < problem.batches; ++batch) {
      for (int64_t done = 0; done < rows; done += kMostFewPixels)
        convolve<T>(problem, batch, batch * rows + done, lesser(kMostFewPixels, rows - done),
                    threads);
    }
  });
}

XLA_OPS_END_ISA
