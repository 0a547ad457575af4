// Instructions that each lane carries out on its own registers.
#include <cfenv>
#include <cmath>
#include <limits>

#include "statement.h"

namespace ptx {
namespace {

template <typename T>
inline constexpr uint32_t kBits = 8 * sizeof(T);

template <typename T>
T flushed(T x) {
  return std::fabs(x) < std::numeric_limits<T>::min() ? std::copysign(T(0), x) : x;
}

Action with_rounding(std::string_view rounding, Action action) {
  if (!action || rounding.empty() || rounding == "rn") return action;
  const int mode = rounding == "rz" ? FE_TOWARDZERO : rounding == "rm" ? FE_DOWNWARD : FE_UPWARD;
  return [=](Warp& warp, Mask lanes) {
    std::fesetround(mode);
    action(warp, lanes);
    std::fesetround(FE_TONEAREST);
  };
}

// An "approx" result is exact here. ptxas may fuse a product and a sum that name no rounding.
template <typename T>
Action of_floats(Statement& s) {
  const std::string_view op = s.opcode;
  const bool flushes = s.take("ftz");
  const auto of = [&]<typename... Inputs>(auto function) {
    const auto with_one_nan = [=](Inputs... xs) {
      const T result = function(xs...);
      return sizeof(T) == 4 && result != result ? value_of<T>(0x7fffffff) : result;
    };
    if (!flushes) return s.in_each_lane<Inputs...>(with_one_nan);
    return s.in_each_lane<Inputs...>(
        [=](Inputs... xs) { return flushed(with_one_nan(flushed(xs)...)); });
  };
  const auto of_one = [&](auto function) { return of.template operator()<T>(function); };
  const auto of_two = [&](auto function) { return of.template operator()<T, T>(function); };
  s.take("approx");
  if (op == "abs") return of_one([](T a) { return std::fabs(a); });
  if (op == "neg") return of_one([](T a) { return -a; });
  if (op == "ex2") return of_one([](T a) { return std::exp2(a); });
  if (op == "sqrt") return of_one([](T a) { return std::sqrt(a); });
  if (op == "rcp") return of_one([](T a) { return 1 / a; });
  if (op == "add") return of_two(std::plus<T>());
  if (op == "sub") return of_two(std::minus<T>());
  if (op == "mul") return of_two(std::multiplies<T>());
  if (op == "div") return of_two(std::divides<T>());
  if (op == "min") return of_two([](T a, T b) { return std::fmin(a, b); });
  if (op == "max") return of_two([](T a, T b) { return std::fmax(a, b); });
  if (op == "copysign") return s.in_each_lane<T, T>([](T a, T b) { return std::copysign(b, a); });
  if (op == "fma")
    return of.template operator()<T, T, T>([](T a, T b, T c) { return std::fma(a, b, c); });
  return nullptr;
}

template <typename T>
Action of_bits(Statement& s) {
  const std::string_view op = s.opcode;
  if (op == "and") return s.in_each_lane<T, T>([](T a, T b) -> T { return a & b; });
  if (op == "or") return s.in_each_lane<T, T>([](T a, T b) -> T { return a | b; });
  if (op == "xor") return s.in_each_lane<T, T>([](T a, T b) -> T { return a ^ b; });
  if constexpr (std::is_same_v<T, bool>) {
    if (op == "not") return s.in_each_lane<T>(std::logical_not<T>());
  } else {
    if (op == "not") return s.in_each_lane<T>([](T a) -> T { return ~a; });
    if (op == "popc") return s.in_each_lane<T>([](T a) { return std::popcount(a); });
    if (op == "clz") return s.in_each_lane<T>([](T a) { return std::countl_zero(a); });
    if (op == "bfind" && s.take("shiftamt"))
      return s.in_each_lane<T>([](T a) { return a == 0 ? -1 : std::countl_zero(a); });
    if (op == "shl") {
      return s.in_each_lane<T, uint32_t>(
          [](T a, uint32_t by) -> T { return by < kBits<T> ? Word{a} << by : 0; });
    }
    if (op == "shf" && kBits<T> == 32 && s.take("l") && s.take("wrap")) {
      return s.in_each_lane<T, T, uint32_t>([](Word low, Word high, uint32_t by) -> T {
        return (high << 32 | low) << by % 32 >> 32;
      });
    }
    if (op == "brev") {
      return s.in_each_lane<T>([](T a) {
        T reversed = 0;
        for (uint32_t bit = 0; bit < kBits<T>; ++bit) reversed = reversed << 1 | (a >> bit & 1);
        return reversed;
      });
    }
    if (op == "bfi") {
      return s.in_each_lane<T, T, uint8_t, uint8_t>([](Word field, Word into, int at, int length) {
        if (at >= 64) return T(into);
        const Word covered = (length < 64 ? (Word{1} << length) - 1 : ~Word{0}) << at;
        return T((into & ~covered) | (field << at & covered));
      });
    }
    if (op == "prmt" && kBits<T> == 32) {
      return s.in_each_lane<T, T, T>([](Word low, Word high, T choices) {
        uint32_t result = 0;
        for (int i = 0; i < 4; ++i, choices >>= 4) {
          const int8_t byte = (high << 32 | low) >> 8 * (choices & 7);
          result |= uint32_t{uint8_t(choices & 8 ? byte >> 7 : byte)} << 8 * i;
        }
        return result;
      });
    }
  }
  return nullptr;
}

// Sums and products are of Words, which wrap.
template <typename T>
Action of_integers(Statement& s) {
  const std::string_view op = s.opcode;
  if (op == "neg") return s.in_each_lane<T>([](Word a) -> T { return -a; });
  if (op == "abs") return s.in_each_lane<T>([](T a) -> T { return a < 0 ? -Word(a) : a; });
  if (op == "add") return s.in_each_lane<T, T>([](Word a, Word b) -> T { return a + b; });
  if (op == "sub") return s.in_each_lane<T, T>([](Word a, Word b) -> T { return a - b; });
  if (op == "min") return s.in_each_lane<T, T>([](T a, T b) { return std::min(a, b); });
  if (op == "max") return s.in_each_lane<T, T>([](T a, T b) { return std::max(a, b); });
  if (op == "mul" && s.take("lo"))
    return s.in_each_lane<T, T>([](Word a, Word b) -> T { return a * b; });
  if (op == "mul" && s.take("hi"))
    return s.in_each_lane<T, T>([](T a, T b) -> T { return (unsigned __int128)a * b >> kBits<T>; });
  if (op == "mul" && s.take("wide")) return s.in_each_lane<T, T>(std::multiplies<Word>());
  if (op == "mad" && s.take("lo"))
    return s.in_each_lane<T, T, T>([](Word a, Word b, Word c) -> T { return a * b + c; });
  if (op == "shr") {
    return s.in_each_lane<T, uint32_t>(
        [](T a, uint32_t by) -> T { return by < kBits<T> ? a >> by : -(a < 0); });
  }
  if (op == "div" || op == "rem") {
    // Neither traps on a GPU. What a division by 0 gives is not specified.
    return s.in_each_lane<T, T>([is_rest = op == "rem"](T a, T b) -> T {
      if (b == 0) return -1;
      if (std::is_signed_v<T> && b == T(-1)) return is_rest ? 0 : -Word(a);
      return is_rest ? a % b : a / b;
    });
  }
  if (op == "dp4a" && std::is_same_v<T, int32_t> && s.take("s32")) {
    return s.in_each_lane<T, T, T>([](T a, T b, Word sum) -> T {
      for (int shift = 0; shift < 32; shift += 8) sum += int8_t(a >> shift) * int8_t(b >> shift);
      return sum;
    });
  }
  if constexpr (std::is_unsigned_v<T>) return of_bits<T>(s);
  return nullptr;
}

template <typename T>
Action comparison(Statement& s) {
  // The orders of the operands for which each holds.
  enum : unsigned { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };
  static const std::map<std::string_view, unsigned> tests = {
      {"lt", kLess},    {"le", kLess | kEqual},    {"eq", kEqual},
      {"gt", kGreater}, {"ge", kGreater | kEqual}, {"ne", kLess | kGreater}};
  unsigned holds = s.take("nan") ? kUnordered : s.take("num") ? kLess | kEqual | kGreater : 0u;
  for (const auto& [name, orders] : tests) {
    if (s.take(name)) holds = orders;
    if (s.take(std::string(name) + "u")) holds = orders | kUnordered;
  }
  s.require(holds != 0);
  return s.in_each_lane<T, T>([holds](T a, T b) -> bool {
    return holds & (a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered);
  });
}

}  // namespace

Action decode_arithmetic(Statement& s) {
  if (s.opcode == "fma") s.decoded.tally = &Counts::fmas;
  if (s.opcode == "div" || s.opcode == "rem") s.decoded.tally = &Counts::divisions;
  return s.with_type([&]<typename T>() -> Action {
    if (s.opcode == "selp")
      return s.in_each_lane<Word, Word, Word>([](Word a, Word b, Word c) { return c & 1 ? a : b; });
    if constexpr (sizeof(T) == 1) {
      return std::is_same_v<T, bool> ? of_bits<bool>(s) : nullptr;
    } else if (s.opcode == "setp") {
      return comparison<T>(s);
    } else if constexpr (std::is_floating_point_v<T>) {
      return with_rounding(s.take_any({"rn", "rz", "rm", "rp"}), of_floats<T>(s));
    } else {
      return of_integers<T>(s);
    }
  });
}

}  // namespace ptx
