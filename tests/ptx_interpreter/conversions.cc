// Moves, and conversions between types.
#include <cmath>
#include <limits>

#include "runtime/scalar.h"
#include "statement.h"

namespace ptx {
namespace {

// Either side may be a list of equal parts, the lowest first.
Action move(Statement& s, int bits) {
  s.require(s.operands.size() == 2);
  const std::vector<int>&to = s.operands[0].registers, &from = s.operands[1].registers;
  if (to.size() == 1 && from.size() == 1) return s.in_each_lane<Word>(std::identity());
  return [=](Warp& warp, Mask lanes) {
    const int from_bits = bits / from.size(), to_bits = bits / to.size();
    for_each_lane(lanes, [&](int lane) {
      Word whole = 0;
      for (size_t i = 0; i < from.size(); ++i)
        whole |= warp[from[i]][lane] << (64 - from_bits) >> (64 - from_bits) << i * from_bits;
      for (size_t i = 0; i < to.size(); ++i) warp[to[i]][lane] = whole >> i * to_bits;
    });
  };
}

template <typename To, typename From>
To saturated(From whole) {
  using Limits = std::numeric_limits<To>;
  if (whole != whole)
    return sizeof(From) == 8 || sizeof(To) == 8 ? To(1) << (8 * sizeof(To) - 1) : 0;
  if (whole >= std::ldexp(From(1), Limits::digits)) return Limits::max();
  return whole <= From(Limits::min()) ? Limits::min() : To(whole);
}

template <typename To, typename From>
Action from_float(Statement& s) {
  const std::string_view rounding = s.take_any({"rni", "rzi", "rmi", "rpi"});
  if (!rounding.empty()) {
    return s.in_each_lane<From>([way = rounding[1]](From x) -> To {
      x = way == 'n'   ? std::rint(x)
          : way == 'z' ? std::trunc(x)
          : way == 'm' ? std::floor(x)
                       : std::ceil(x);
      if constexpr (std::is_integral_v<To>) return saturated<To>(x);
      return x;
    });
  }
  s.require(std::is_floating_point_v<To>);
  if (s.take("sat"))
    return s.in_each_lane<From>([](From x) -> To { return x > 0 ? std::min<From>(x, 1) : 0; });
  s.take("rn");
  return s.in_each_lane<From>([](From x) { return static_cast<To>(x); });
}

// Between float32 and the types that only it is converted to.
Action of_narrow_floats(Statement& s) {
  using xla_ops::BFloat16, xla_ops::Float16;
  const std::string_view type = s.take_any({"f16", "bf16", "tf32"});
  if (type.empty()) return nullptr;
  s.need("f32");
  if (type == "tf32") {
    s.need("rna");
    return s.in_each_lane<float>([](float x) {
      return (word_of(x) + (std::isfinite(x) ? 0x1000 : 0)) & (x == x ? ~0x1fffu : ~0u);
    });
  }
  if (!s.take("rn"))
    return type == "f16" ? s.in_each_lane<Float16>([](float x) { return x; }) : nullptr;
  if (type == "f16") return s.in_each_lane<float>([](float x) { return Float16(x); });
  return s.in_each_lane<float>([](float x) { return BFloat16(x); });
}

}  // namespace

Action decode_conversion(Statement& s) {
  if (s.opcode == "mov") {
    s.decoded.is_counted = false;
    return s.with_type([&]<typename T>() { return move(s, 8 * sizeof(T)); });
  }
  if (s.opcode != "cvt") return nullptr;
  if (Action action = of_narrow_floats(s)) return action;
  return s.with_type([&]<typename To>() {
    return s.with_type([&]<typename From>() -> Action {
      if constexpr (std::is_same_v<To, bool> || std::is_same_v<From, bool>) {
        return nullptr;
      } else if constexpr (std::is_floating_point_v<From>) {
        return from_float<To, From>(s);
      } else {
        if (std::is_floating_point_v<To>) s.need("rn");
        return s.in_each_lane<From>([](From x) { return static_cast<To>(x); });
      }
    });
  });
}

}  // namespace ptx
