// Cells by size and position, for upright boxes that crowd the cells by position alone.
//
// If IoU > t, the IoU along each axis is above t too. So lengths a and b are within a factor t of
// each other, and the centres are less than (a + b) (1 - t) / (2 (1 + t)) apart. Along each axis a
// box has a class of lengths, and a place in a grid that suits that class.
#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/scalar.h"

namespace xla_ops {

class SizeCells {
 public:
  static constexpr double kLeastThreshold = 0.25;
  static constexpr int kMost = 32;

  struct Cell {
    uint32_t size, place;
  };

  SizeCells() = default;
  // A cell is `coarseness` times the range that a box must search, in length and in position.
  SizeCells(double threshold, double coarseness)
      : least_ratio_(lesser(threshold, 0.97)),
        most_ratio_(1 / least_ratio_),
        reach_((1 - least_ratio_) / (2 * (1 + least_ratio_))),
        class_bits_(lesser(coarseness * 2 * std::log2(most_ratio_), 2.) * 0x1p52),
        per_class_bit_(1 / class_bits_),
        per_length_(1 / (4 * reach_ * coarseness)) {}

  // About how many cells a search visits.
  double cells_searched() const {
    const double sizes = 1 + 2 * std::log2(most_ratio_) * 0x1p52 / class_bits_;
    return std::pow(sizes * (1 + 4 * reach_ * per_length_), 2);
  }

  Cell cell_of(double low, double high) const {
    const uint32_t size = class_of(std::clamp(high - low, 1e-31, 1e31));
    return {size, place_of(low / 2 + high / 2, scale_of(size))};
  }

  // Lists those that a rival can be in. It gives 0 if they are too many.
  int cells_near(double low, double high, Cell* cells) const {
    const double length = high - low, centre = low / 2 + high / 2;
    if (!(length > 1e-30 && length < 1e30)) return 0;
    int count = 0;
    const uint32_t last = class_of(length * most_ratio_);
    for (uint32_t size = class_of(length * least_ratio_); size <= last; ++size) {
      const double longest = lesser(length * most_ratio_, length_at(size + 1.001));
      const double reach = (length + longest) * reach_ + std::abs(centre) * 0x1p-50;
      const double scale = scale_of(size);
      const uint32_t from = place_of(centre - reach, scale), to = place_of(centre + reach, scale);
      if (to - from >= uint32_t(kMost - count)) return 0;
      for (uint32_t place = from; place <= to; ++place) cells[count++] = {size, place};
    }
    return count;
  }

 private:
  // The bits of a positive number rise with it, nearly as its logarithm does.
  uint32_t class_of(double length) const {
    return static_cast<int>(double(bits_as<int64_t>(length)) * per_class_bit_);
  }
  double length_at(double size) const { return bits_as<double>(int64_t(size * class_bits_)); }
  double scale_of(uint32_t size) const { return per_length_ / length_at(size + 0.5); }
  static uint32_t place_of(double at, double scale) {
    return static_cast<int>(std::clamp(at * scale, -0x1p29, 0x1p29) + 0x1p29);
  }

  double least_ratio_, most_ratio_, reach_, class_bits_, per_class_bit_, per_length_;
};

}  // namespace xla_ops
