// A few images in the compute type, a slice at a time, with channels side by side and zeros all
// round. A sample then needs no test for corners that are off the map.
#pragma once

#include <span>

#include "deform_conv2d/tiles.h"
#include "runtime/memory.h"
#include "runtime/threads.h"

XLA_OPS_BEGIN_ISA

// Pixel (y, x) is number (y + 1) * pitch + x + 1: one column of zeros borders two rows. Two rows of
// zeros follow the map, so that the cell at (height, -1) is all border.
struct BorderedPlane {
  int height, width, pitch;

  explicit BorderedPlane(const DeformProblem& problem)
      : height(problem.y.extent), width(problem.x.extent), pitch(width + 1) {}

  int64_t at(int y, int x) const { return (y + int64_t{1}) * pitch + x + 1; }
  int64_t size() const { return (height + int64_t{3}) * pitch + 1; }
};

template <typename T>
class BorderedMaps {
 public:
  BorderedMaps(const DeformProblem& problem, std::span<const Slice> slices, int64_t most_images)
      : problem_(problem),
        slices_(slices),
        plane_(problem),
        slice_room_(round_up(plane_.size(), 32)),
        data_(most_images * image_room()) {}

  // Enough images to occupy the threads, and few enough to stay in cache.
  static int64_t images_at_once(const DeformProblem& problem) {
    const int64_t bytes = BorderedPlane(problem).size() * problem.channels() * sizeof(T) + 1;
    return std::clamp<int64_t>((2 << 20) / bytes, 1, greater<int64_t>(problem.images, 1));
  }

  T* of(int64_t image, const Slice& slice) const {
    return data_.data() + (image - first_image_) * image_room() + slice.first * slice_room_;
  }

  void fill_from(FloatBuffer maps, int64_t first_image, int64_t images, const Threads& threads) {
    first_image_ = first_image;
    for_each_band(images, threads, [&](int64_t image, const Slice& slice, int begin, int end) {
      T* const pixels = of(image, slice);
      const auto clear = [&](int64_t from, int64_t to) {
        memset(pixels + from * slice.width, 0, (to - from) * slice.width * sizeof(T));
      };
      if (begin == 0) clear(0, plane_.at(0, 0));
      for (int y = begin; y < end; ++y) {
        with_elements<T>(maps, [&](auto* from) { copy_row<true>(from, image, slice, y); });
        clear(plane_.at(y, plane_.width), plane_.at(y + 1, 0));
      }
      if (end == plane_.height) clear(plane_.at(end, 0), slice_room_);
    });
  }

  void clear(int64_t first_image, int64_t images, const Threads& threads) {
    first_image_ = first_image;
    threads.parallel_ranges(images * image_room(), 1 << 16, [&](int64_t begin, int64_t end) {
      std::fill(data_.data() + begin, data_.data() + end, T(0));
    });
  }

  void write_to(FloatBuffer maps, int64_t images, const Threads& threads) const {
    for_each_band(images, threads, [&](int64_t image, const Slice& slice, int begin, int end) {
      with_elements<T>(maps, [&](auto* to) {
        for (int y = begin; y < end; ++y) copy_row<false>(to, image, slice, y);
      });
    });
  }

 private:
  // Loads of whole vectors can run past a narrow slice's last pixel.
  int64_t image_room() const { return problem_.channels() * slice_room_ + 32; }

  template <typename Visit>
  void for_each_band(int64_t images, const Threads& threads, Visit visit) const {
    // NHWC slices share cache lines and pages, so one thread takes them all.
    const int64_t together = problem_.channels_last ? greater<int64_t>(slices_.size(), 1) : 1;
    const int64_t parts = slices_.size() / together;
    const int64_t rows = ceil_div(problem_.channels_last ? 128 : 2048, plane_.width);
    const int64_t bands = ceil_div(plane_.height, rows);
    threads.parallel_for(images * parts * bands, [&](int64_t item) {
      const int64_t begin = item % bands * rows, end = lesser<int64_t>(begin + rows, plane_.height);
      for (const Slice& slice : slices_.subspan(item / bands % parts * together, together)) {
        visit(first_image_ + item / bands / parts, slice, begin, end);
      }
    });
  }

  template <bool Reading, typename S>
  void copy_row(S* maps, int64_t image, const Slice& slice, int64_t y) const {
    const int64_t pixels = problem_.pixels(), channels = problem_.channels(), width = plane_.width;
    T* const row = of(image, slice) + plane_.at(y, 0) * slice.width;
    maps += image * channels * pixels;
    if (!problem_.channels_last) {
      S* const planes = maps + slice.first * pixels + y * width;
      if constexpr (Reading)
        transpose_matrix(planes, pixels, row, slice.width, slice.width, width);
      else
        transpose_matrix(row, slice.width, planes, pixels, width, slice.width);
      return;
    }
    for (int64_t x = 0; x < width; ++x) {
      S* const pixel = maps + (y * width + x) * channels + slice.first;
      if constexpr (Reading)
        convert(pixel, row + x * slice.width, slice.width);
      else
        convert(row + x * slice.width, pixel, slice.width);
    }
  }

  const DeformProblem& problem_;
  std::span<const Slice> slices_;
  BorderedPlane plane_;
  int64_t slice_room_, first_image_ = 0;
  Scratch<T> data_;
};

XLA_OPS_END_ISA
