#include "convolution/plan.h"

#include <algorithm>

namespace xla_ops {
namespace {

using Axes = std::array<Correlation::Axis, 4>;

// Images are an axis with one tap.
Axes axes_of(const ConvolutionProblem& problem, int64_t source_image, int64_t result_image) {
  return {{{problem.images, 1, problem.images, 0, 1, source_image, result_image, {{0, 0}}}}};
}

// Of `total`, in parts of near-equal size.
int chunk_of(int total, int64_t most) {
  return ceil_div(total, ceil_div(total, greater<int64_t>(most, 1)));
}

}  // namespace

void Runs::add(Run run) {
  if (!all.empty()) {
    Run& last = all.back();
    if (last.in_array + int64_t{last.count} * step == run.in_array &&
        last.in_copy + last.count == run.in_copy) {
      last.count += run.count;
      return;
    }
  }
  all.push_back(run);
}

Correlation::Planes::Planes(const Axis& axis, int chunk, bool are_shared)
    : chunk(chunk), pitch(chunk) {
  for (const Axis::Tap& tap : axis.taps) {  // Their offsets rise.
    const auto serves = [&](int64_t start) { return (tap.offset - start) % axis.source_step == 0; };
    const int plane =
        (are_shared ? std::ranges::find_if(starts, serves) : starts.end()) - starts.begin();
    if (plane == std::ssize(starts)) starts.push_back(tap.offset);
    of_tap.push_back(plane);
    shifts.push_back((int64_t{tap.offset} - starts[plane]) / axis.source_step);
    pitch = greater(pitch, int64_t{chunk} + shifts.back());
  }
}

Correlation::Correlation(Axes axes, int uses, int pixels) : axes_(std::move(axes)) {
  std::array<Planes, 2> choices[4];
  double taps = 1;
  for (int64_t i = 3, left = pixels; i >= 0; --i) {
    const int chunk = chunk_of(axes_[i].count, left);
    choices[i] = {Planes(axes_[i], chunk, false), Planes(axes_[i], chunk, true)};
    left /= chunk, taps *= axes_[i].taps.size();
  }

  // In cycles, for one source channel.
  double least = kInfinity<double>;
  int best = 0;
  for (int shared = 0; shared < 16; shared += 2) {
    double length = 1, step = 1, copies = 1;
    for (int i = 3; i >= 0; --i) {
      const Planes& planes = choices[i][shared >> i & 1];
      length += (planes.chunk - 1) * step;
      step *= planes.pitch, copies *= planes.starts.size();
    }
    const double rows = copies * step / choices[3][shared >> 3].pitch;
    const double cycles = length * taps * greater(uses, 2) / 32 + copies * step / 8 + 4 * rows;
    if (cycles < least) least = cycles, best = shared;
  }

  length_ = copy_size_ = 1;
  for (int i = 3; i >= 0; --i) {
    planes_[i] = choices[i][best >> i & 1];
    steps_[i] = copy_size_, copy_size_ *= planes_[i].pitch;
    length_ += (planes_[i].chunk - 1) * steps_[i];
  }
  copy_size_ = round_up(copy_size_, 16);
  taps_ = {{0, 0}};
  for (int i = 3; i >= 0; --i) {
    plane_steps_[i] = copy_size_, copy_size_ *= planes_[i].starts.size();
    std::vector<Tap> all;
    for (size_t t = 0; t < axes_[i].taps.size(); ++t) {
      const int64_t place =
          planes_[i].of_tap[t] * plane_steps_[i] + planes_[i].shifts[t] * steps_[i];
      for (const Tap& inner : taps_)
        all.push_back({axes_[i].taps[t].number + inner.number, place + inner.place});
    }
    taps_ = std::move(all);
  }
}

Correlation Correlation::forward(const ConvolutionProblem& problem, int uses, int pixels) {
  Axes axes = axes_of(problem, problem.channels() * problem.pixels(),
                      problem.outputs() * problem.out_pixels());
  for (int i = 2, source = 1, result = 1, taps = 1; i >= 0; --i) {
    const AxisWindow& window = problem.axes[i];
    axes[i + 1] = {window.out_extent, window.stride, window.extent, 0, 1, source, result};
    for (int t = 0; t < window.kernel; ++t)
      axes[i + 1].taps.push_back({t * taps, t * window.dilation - window.pad});
    source *= window.extent, result *= window.out_extent, taps *= window.kernel;
  }
  return {std::move(axes), uses, pixels};
}

std::vector<Correlation> Correlation::transposed(const ConvolutionProblem& problem, int uses,
                                                 int pixels) {
  std::vector<Axes> all{axes_of(problem, problem.outputs() * problem.out_pixels(),
                                problem.channels() * problem.pixels())};
  for (int i = 2, source = 1, result = 1, taps = 1; i >= 0; --i) {
    const AxisWindow& window = problem.axes[i];
    std::vector<Axes> more;
    for (int first = 0; first < lesser(window.stride, window.extent); ++first) {
      const int count = ceil_div(window.extent - first, window.stride);
      Axis axis{count, 1, window.out_extent, first, window.stride, source, result};
      for (int t = window.kernel - 1; t >= 0; --t) {
        const int64_t at = int64_t{first} + window.pad - t * window.dilation;
        // One that lies past the source reads nothing, however far it is.
        const int offset = lesser<int64_t>(at / window.stride, window.out_extent);
        if (at % window.stride == 0) axis.taps.push_back({t * taps, offset});
      }
      if (axis.taps.empty()) continue;
      for (const Axes& inner : all) more.emplace_back(inner)[i + 1] = axis;
    }
    all = std::move(more);
    source *= window.out_extent, result *= window.extent, taps *= window.kernel;
  }
  std::vector<Correlation> correlations;
  for (Axes& axes : all) correlations.emplace_back(std::move(axes), uses, pixels);
  return correlations;
}

int64_t Correlation::pieces() const {
  int64_t count = 1;
  for (int i = 0; i < 4; ++i) count *= ceil_div(axes_[i].count, planes_[i].chunk);
  return count;
}

Piece Correlation::piece(int64_t index) const {
  Piece piece{1, {{}, axes_[3].source_step}, {{}, axes_[3].result_step}};
  int64_t firsts[4], counts[4];
  for (int i = 3; i >= 0; --i) {
    const int64_t chunks = ceil_div(axes_[i].count, planes_[i].chunk);
    firsts[i] = index % chunks * planes_[i].chunk, index /= chunks;
    counts[i] = lesser<int64_t>(planes_[i].chunk, axes_[i].count - firsts[i]);
    piece.length += (counts[i] - 1) * steps_[i];
  }

  const auto add_results = [&](auto self, int i, int64_t in_array, int64_t in_copy) -> void {
    const Axis& axis = axes_[i];
    in_array += (axis.result_first + firsts[i] * axis.result_step) * axis.result_stride;
    if (i == 3) return piece.results.add({in_array, in_copy, int(counts[i])});
    for (int64_t j = 0; j < counts[i]; ++j) {
      self(self, i + 1, in_array + j * axis.result_step * axis.result_stride,
           in_copy + j * steps_[i]);
    }
  };
  add_results(add_results, 0, 0, 0);

  const auto add_sources = [&](auto self, int i, int64_t in_array, int64_t in_copy) -> void {
    const Axis& axis = axes_[i];
    const int64_t step = axis.source_step;
    for (const int start : planes_[i].starts) {
      const int64_t origin = firsts[i] * step + start;
      const int64_t begin = origin < 0 ? ceil_div(-origin, step) : 0;
      const int64_t end = lesser(ceil_div(greater<int64_t>(axis.source_extent - origin, 0), step),
                                 counts[i] + planes_[i].pitch - planes_[i].chunk);
      if (i == 3 && begin < end)
        piece.sources.add({in_array + origin + begin * step, in_copy + begin, int(end - begin)});
      for (int64_t j = begin; i < 3 && j < end; ++j) {
        self(self, i + 1, in_array + (origin + j * step) * axis.source_stride,
             in_copy + j * steps_[i]);
      }
      in_copy += plane_steps_[i];
    }
  };
  add_sources(add_sources, 0, 0, 0);
  return piece;
}

}  // namespace xla_ops
