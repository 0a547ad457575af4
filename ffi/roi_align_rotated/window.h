// A rectangle of a few channels of one image, copied into the compute type with channels last.
#pragma once

#include <algorithm>

#include "roi/planes.h"
#include "runtime/memory.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA

// The ends are included.
struct Rectangle {
  int top, left, bottom, right;

  int64_t rows() const { return bottom - top + 1; }
  int64_t columns() const { return right - left + 1; }
  int64_t pixels() const { return rows() * columns(); }

  Rectangle joined(const Rectangle& other) const {
    return {lesser(top, other.top), lesser(left, other.left), greater(bottom, other.bottom),
            greater(right, other.right)};
  }
};

// Sets to[item * pitch + channel] from `count` items of an array in either layout.
template <typename S, typename T>
void gather_channels(const S* from, int64_t item_step, int64_t channel_step, int64_t count,
                     int channels, T* to, int64_t pitch) {
  if (channel_step != 1) return transpose_matrix(from, channel_step, to, pitch, channels, count);
  for (int64_t i = 0; i < count; ++i) convert(from + i * item_step, to + i * pitch, channels);
}

// The inverse of gather_channels.
template <typename S, typename T>
void spread_channels(S* to, int64_t item_step, int64_t channel_step, int64_t count, int channels,
                     const T* from, int64_t pitch) {
  if (channel_step != 1) return transpose_matrix(from, pitch, to, channel_step, count, channels);
  for (int64_t i = 0; i < count; ++i) convert(from + i * pitch, to + i * item_step, channels);
}

// Pixels are not padded to whole vectors, so the last lanes of one may be the first of the next.
template <typename T>
class Window {
 public:
  static constexpr int kVectors = 4, kChannels = kVectors * kLanes<T>;

  Window(const RoiProblem& problem, const Plane& plane, int first_channel, Rectangle bounds)
      : bounds(bounds),
        channels(lesser(problem.channels - first_channel, kChannels)),
        problem_(problem),
        plane_(plane),
        first_channel_(first_channel),
        size_(bounds.pixels() * channels),
        data_(size_ + kChannels) {
    std::fill_n(data_.data() + size_, kChannels, T(0));
  }

  T* data() const { return data_.data(); }
  void clear() { std::fill_n(data(), size_, T(0)); }

  void read() {
    for_each_run([](auto... arguments) { gather_channels(arguments...); });
  }
  void write() const {
    for_each_run([](auto... arguments) { spread_channels(arguments...); });
  }

  const Rectangle bounds;
  const int channels;

 private:
  template <typename Copy>
  void for_each_run(Copy copy) const {
    const int64_t width = plane_.map->width;
    const int64_t item_step = problem_.channels_last ? problem_.channels : 1;
    const int64_t channel_step = problem_.channels_last ? 1 : plane_.map->pixels();
    const int64_t rows_each = bounds.columns() == width ? bounds.rows() : 1;
    with_elements<T>({plane_.map->data, problem_.dtype}, [&]<typename S>(S*) {
      S* map = channel_start<S>(problem_, plane_, first_channel_);
      for (int64_t row = 0; row < bounds.rows(); row += rows_each) {
        copy(map + ((bounds.top + row) * width + bounds.left) * item_step, item_step, channel_step,
             rows_each * bounds.columns(), channels, data() + row * bounds.columns() * channels,
             int64_t{channels});
      }
    });
  }

  const RoiProblem& problem_;
  const Plane& plane_;
  int first_channel_;
  int64_t size_;
  Scratch<T> data_;
};

XLA_OPS_END_ISA
