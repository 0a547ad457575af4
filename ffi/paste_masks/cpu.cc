// A mask's rows are widened to the box as they are needed, and each row of the image blends two.
#include <algorithm>

#include "paste_masks/problem.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA
namespace {

// The last two rows of a mask that were asked for, at the box's width.
template <typename T>
class WideRows {
 public:
  WideRows(const Paste& problem, int64_t mask, const PasteAxis<T>& across)
      : problem_(problem),
        mask_(mask),
        width_(across.end - across.begin),
        blends_(width_),
        narrow_(problem.side + 1),
        rows_(2 * int64_t{width_}) {
    for (int i = 0; i < width_; ++i) {
      Blend<T>& blend = blends_[i] = across.at(across.begin + i);
      blend.first = place_of(blend.first), blend.second = place_of(blend.second);
    }
  }

  // Neighbouring rows never take each other's place.
  const T* get(int row) {
    T* wide = rows_.data() + (row & 1) * int64_t{width_};
    if (std::exchange(held_[row & 1], row) == row) return wide;
    const int side = problem_.side;
    T* narrow = narrow_.data();
    std::fill_n(narrow, side + 1, T(0));
    for (int i = 0; i < side && place_of(row) < side; ++i)
      narrow[i] = problem_.masks.template get<T>((mask_ * side + row) * side + i);
    for (int i = 0; i < width_; ++i)
      wide[i] = blends_[i].of(narrow[blends_[i].first], narrow[blends_[i].second]);
    return wide;
  }

 private:
  // All padding is one zero, after the row.
  int place_of(int i) const { return lesser<unsigned>(i, problem_.side); }

  const Paste& problem_;
  int64_t mask_;
  int width_;
  Scratch<Blend<T>> blends_;
  Scratch<T> narrow_, rows_;
  int held_[2] = {INT32_MIN, INT32_MIN};
};

template <typename T>
void paste_band(const Paste& problem, int64_t mask, int top, int bottom) {
  const int64_t first = mask * problem.height * problem.width, pitch = problem.width;
  char* image = static_cast<char*>(problem.pasted.data) + first * problem.pixel_bytes();
  memset(image + top * pitch * problem.pixel_bytes(), problem.background<T>(),
         (bottom - top) * pitch * problem.pixel_bytes());
  const PasteAxis<T> across(problem, mask, 0), down(problem, mask, 1);
  top = greater(top, down.begin), bottom = lesser(bottom, down.end);
  const int width = across.end - across.begin;
  if (width <= 0 || top >= bottom) return;
  WideRows<T> rows(problem, mask, across);
  const Scratch<T> blended(width);
  const T threshold = problem.threshold;
  for (int y = top; y < bottom; ++y) {
    const Blend<T> blend = down.at(y);
    const T *above = rows.get(blend.first), *below = rows.get(blend.second);
    const int64_t start = y * pitch + across.begin;
    if (problem.is_binary) {
      char* __restrict flags = image + start;
      for (int i = 0; i < width; ++i) flags[i] = blend.of(above[i], below[i]) > threshold;
    } else {
      T* values = blended.data();
      for (int i = 0; i < width; ++i) values[i] = blend.of(above[i], below[i]);
      with_elements<T>(problem.pasted,
                       [&](auto* to) { convert(values, to + first + start, width); });
    }
  }
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const Paste& problem, const Threads& threads) {
  const int64_t row_bytes = int64_t{problem.width} * problem.pixel_bytes();
  const int64_t bytes = problem.count * problem.height * row_bytes;
  if (bytes == 0) return;
  advise_huge_pages(problem.pasted.data, bytes);
  // A band is still in the cache when its box is drawn. A thread takes several in a row, since two
  // that first touch one huge page wait for each other.
  const int64_t rows = ceil_div(256 << 10, row_bytes), bands = ceil_div(problem.height, rows);
  const Threads some = threads.for_nanoseconds(0.05 * bytes + 3e3 * problem.count);
  const int64_t step = ceil_div(problem.count * bands, 4 * some.count());
  some.parallel_ranges(problem.count * bands, step, [&](int64_t band, int64_t end) {
    for (; band < end; ++band) {
      const int top = band % bands * rows, bottom = lesser<int64_t>(top + rows, problem.height);
      (problem.masks.dtype == DType::kF64 ? paste_band<double>
                                          : paste_band<float>)(problem, band / bands, top, bottom);
    }
  });
}

}  // namespace xla_ops
