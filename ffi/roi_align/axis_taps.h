// The weights of one box along one axis: for each bin, its pixels and how much of each it takes.
#pragma once

#include <vector>

#include "roi/bins.h"
#include "roi_align/geometry.h"

namespace xla_ops {

// One line of a sparse matrix.
template <typename T>
struct Taps {
  const int* indices;
  const T* weights;
  int count;
};

// Samples move one way along the axis, so a pixel that was seen before is among the last two.
inline int find_or_append(int* values, int begin, int& end, int value) {
  if (end > begin && values[end - 1] == value) return end - 1;
  if (end - 1 > begin && values[end - 2] == value) return end - 2;
  values[end] = value;
  return end++;
}

template <typename T>
class AxisTaps {
 public:
  // The samples of a bin are merged.
  [[gnu::always_inline]] void build(const AxisSamples<T> axis, int bins) {
    if (std::ssize(starts_) <= bins) starts_.resize(bins + size_t{1});
    const T share = T(1) / static_cast<T>(greater(axis.grid, 1));
    int count = 0, low = kMaxExtent, high = -1;
    for (int bin = 0; bin < bins; ++bin) {
      const int first = starts_[bin] = count;
      const SampleRange range = axis.samples_to_visit(bin);
      make_room(count + lesser<int64_t>(2 * (int64_t{range.end} - range.begin), axis.extent));
      int* const pixels = pixels_.data();
      T* const weights = weights_.data();
      const auto add = [&](int pixel, T weight) __attribute__((always_inline)) {
        const int before = count, tap = find_or_append(pixels, first, count, pixel);
        weights[tap] = tap == before ? weight : weights[tap] + weight;
      };
      for (int i = range.begin; i < range.end; ++i) {
        const T at = axis.position(bin, i);
        if (!axis.on_map(at)) continue;
        const auto [pixel, fraction] = axis.sample_at(at);
        if (fraction > 0 && axis.bin_size < 0) add(pixel + 1, fraction);
        add(pixel, 1 - fraction);
        if (fraction > 0 && axis.bin_size >= 0) add(pixel + 1, fraction);
      }
      for (int tap = first; tap < count; ++tap) {
        weights[tap] *= share;
        low = lesser(low, pixels[tap]), high = greater(high, pixels[tap]);
      }
    }
    starts_[bins] = count_ = count;
    reach_ = count > 0 ? PixelRange{low, high + 1} : PixelRange{0, 0};
  }

  [[gnu::always_inline]] void build(const AxisBins<T> axis, int bins) {
    reach_ = {axis.pixels(0).begin, axis.pixels(bins - 1).end};
    if (std::ssize(starts_) <= bins) starts_.resize(bins + size_t{1});
    int count = 0;
    for (int bin = 0; bin < bins; ++bin) {
      const PixelRange range = axis.pixels(bin);
      const T share = T(1) / static_cast<T>(greater(range.size(), 1));
      starts_[bin] = count;
      make_room(int64_t{count} + range.size() + kRun);
      // In whole runs, since a loop of just the right length would be mispredicted.
      int* const pixels = pixels_.data() + count;
      T* const weights = weights_.data() + count;
      for (int done = 0; done < range.size(); done += kRun) {
        for (int i = done; i < done + kRun; ++i) pixels[i] = range.begin + i, weights[i] = share;
      }
      count += range.size();
    }
    starts_[bins] = count_ = count;
  }

  int count() const { return count_; }
  PixelRange reach() const { return reach_; }
  const int* starts() const { return starts_.data(); }
  Taps<T> all() const { return {pixels_.data(), weights_.data(), count_}; }
  Taps<T> line(int bin) const {
    const int start = starts_[bin];
    return {pixels_.data() + start, weights_.data() + start, starts_[bin + 1] - start};
  }

  // The bins from the first to the last that touches one of these pixels.
  PixelRange bins_touching(PixelRange pixels, int bins) const {
    if (pixels.begin <= reach_.begin && reach_.end <= pixels.end) return {0, bins};
    PixelRange found{0, 0};
    for (int bin = 0; bin < bins; ++bin) {
      for (int tap = starts_[bin]; tap < starts_[bin + 1]; ++tap) {
        if (pixels.holds(pixels_[tap])) found = {found.end == 0 ? bin : found.begin, bin + 1};
      }
    }
    return found;
  }

 private:
  static constexpr int kRun = 8;

  [[gnu::always_inline]] void make_room(int64_t taps) {
    if (taps > std::ssize(pixels_)) [[unlikely]]
      grow(taps);
  }

  [[gnu::noinline]] void grow(int64_t taps) {
    require(taps <= kMaxExtent / 2, "a box has too many samples on the map");
    pixels_.resize(taps + taps / 2 + 64);
    weights_.resize(pixels_.size());
  }

  std::vector<int> starts_, pixels_;
  std::vector<T> weights_;
  int count_ = 0;
  PixelRange reach_{};
};

template <typename T>
struct BoxTaps {
  AxisTaps<T> rows, columns;

  // Those of samples, or else of the whole-pixel bins of ps_roi_pool.
  void build(const RoiProblem& problem, const Box<T>& box, bool is_sampled);
};

}  // namespace xla_ops
