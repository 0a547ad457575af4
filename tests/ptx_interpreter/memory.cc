// Loads, stores and atomics, and what they would cost.
#include <cmath>

#include "statement.h"

namespace ptx {

char* Space::resolve(Block& block, Word address, size_t bytes, size_t alignment) const {
  const Word start = reinterpret_cast<Word>(block.shared.data());
  const Word within = is_shared_ ? uint32_t(address) : address - start;
  if ((is_shared_ || within < block.shared.size()) && within + bytes > block.shared_bytes)
    fail("an access lies outside shared memory");
  if (address & (alignment - 1)) fail("a misaligned address");
  return reinterpret_cast<char*>(start + within);
}

namespace {

using Addresses = std::array<char*, kLanes>;
constexpr int kSectorBytes = 32, kBanks = 32, kBankBytes = 4;

// The distinct units of memory that the lanes touch.
std::vector<Word> units_touched(const Addresses& addresses, Mask lanes, int bytes, int unit) {
  std::vector<Word> units;
  for_each_lane(lanes, [&](int lane) {
    for (int i = 0; i < bytes; i += unit)
      units.push_back(reinterpret_cast<Word>(addresses[lane] + i) / unit);
  });
  std::ranges::sort(units);
  units.erase(std::ranges::unique(units).begin(), units.end());
  return units;
}

class Access {
 public:
  Access(Statement& s, int operand, size_t bytes, int64_t Counts::* sectors)
      : space_(s),
        base_(s.at(operand)),
        offset_(s.operands[operand].offset),
        bytes_(bytes),
        sectors_(sectors) {
    s.decoded.is_counted = !space_.is_parameter();
  }

  Addresses addresses(Warp& warp, Mask lanes) const {
    Addresses found;
    for_each_lane(lanes, [&](int lane) {
      found[lane] = space_.resolve(*warp.block, warp[base_][lane] + offset_, bytes_, bytes_);
    });
    if (warp.block->counts && !space_.is_parameter()) count(*warp.block, found, lanes);
    return found;
  }

 private:
  void count(Block& block, const Addresses& found, Mask lanes) const {
    if (size_t(found[std::countr_zero(lanes)] - block.shared.data()) < block.shared.size()) {
      std::array<int, kBanks> words{};
      for (Word word : units_touched(found, lanes, bytes_, kBankBytes)) ++words[word % kBanks];
      block.counts->shared_passes += std::ranges::max(words);
      return;
    }
    block.counts->*sectors_ += units_touched(found, lanes, bytes_, kSectorBytes).size();
    block.counts->loads += sectors_ == &Counts::loaded_sectors;
  }

  Space space_;
  int base_;
  int64_t offset_;
  size_t bytes_;
  int64_t Counts::* sectors_;
};

// Calls visit(element in memory, its place in the vector, warp, lane).
template <typename T, typename Visit>
Action for_each_element(Statement& s, int address, int64_t Counts::* sectors, Visit visit) {
  const size_t count = s.take("v4") ? 4 : s.take("v2") ? 2 : 1;
  s.require(s.operands.at(1 - address).registers.size() == count);
  return [=, access = Access(s, address, count * sizeof(T), sectors)](Warp& warp, Mask lanes) {
    const Addresses addresses = access.addresses(warp, lanes);
    for (size_t i = 0; i < count; ++i) {
      for_each_lane(
          lanes, [&](int lane) { visit(reinterpret_cast<T*>(addresses[lane])[i], i, warp, lane); });
    }
  };
}

template <typename T>
T combined(char operation, T old, T given) {
  if constexpr (std::is_same_v<T, float>) {
    const auto flushed = [](T x) { return std::fpclassify(x) == FP_SUBNORMAL ? x * 0 : x; };
    return flushed(flushed(old) + flushed(given));
  } else if constexpr (std::is_same_v<T, double>) {
    return old + given;
  } else {
    return operation == 'a'   ? Word(old) + given
           : operation == 'o' ? old | given
                              : std::max(old, given);
  }
}

template <typename T>
Action atomic(Statement& s) {
  const std::string_view operation =
      std::is_integral_v<T> ? s.take_any({"add", "or", "max"}) : s.take_any({"add"});
  s.require(!operation.empty() && s.operands.size() == 3);
  const std::vector<int>&olds = s.operands[0].registers, &given = s.operands[2].registers;
  return for_each_element<T>(
      s, 1, &Counts::atomic_sectors, [=](T& element, int i, Warp& warp, int lane) {
        const T old = element;
        element = combined(operation[0], old, value_of<T>(warp[given[i]][lane]));
        warp[olds[i]][lane] = word_of(old);
      });
}

// It is done at once, so a missing wait does not show here.
Action background_copy(Statement& s) {
  s.need("async");
  if (!s.take_any({"commit_group", "wait_group"}).empty()) return [](Warp&, Mask) {};
  s.need("cg");
  constexpr int kBytes = 16;
  const Access to(s, 0, kBytes, nullptr), from(s, 1, kBytes, &Counts::loaded_sectors);
  return [=, bytes = s.at(3)](Warp& warp, Mask lanes) {
    const Addresses targets = to.addresses(warp, lanes), sources = from.addresses(warp, lanes);
    for_each_lane(lanes, [&](int lane) {
      if (uint32_t(warp[bytes][lane]) != kBytes) fail("only whole copies are interpreted");
      std::memcpy(targets[lane], sources[lane], kBytes);
    });
  };
}

// Only shared addresses differ from generic ones here.
Action address_conversion(Statement& s) {
  s.decoded.is_counted = false;
  s.need("u64");
  const int sign = s.take("to") ? -1 : 1;
  if (!Space(s).is_shared()) return s.in_each_lane<Word>(std::identity());
  return [sign, to = s.at(0), from = s.at(1)](Warp& warp, Mask lanes) {
    const Word shift = sign * reinterpret_cast<Word>(warp.block->shared.data());
    for_each_lane(lanes, [&](int lane) {
      warp[to][lane] = shift + (sign > 0 ? uint32_t(warp[from][lane]) : warp[from][lane]);
    });
  };
}

}  // namespace

Action decode_access(Statement& s) {
  if (s.opcode == "cp") return background_copy(s);
  if (s.opcode == "cvta") return address_conversion(s);
  if (s.opcode != "ld" && s.opcode != "st" && s.opcode != "atom") return nullptr;
  return s.with_type([&]<typename T>() -> Action {
    if (s.opcode == "atom") return atomic<T>(s);
    const std::vector<int>& values = s.operands.at(s.opcode == "st").registers;
    if (s.opcode == "st") {
      return for_each_element<T>(s, 0, &Counts::stored_sectors,
                                 [=](T& element, int i, Warp& warp, int lane) {
                                   element = value_of<T>(warp[values[i]][lane]);
                                 });
    }
    s.take("nc");
    return for_each_element<T>(
        s, 1, &Counts::loaded_sectors,
        [=](T& element, int i, Warp& warp, int lane) { warp[values[i]][lane] = word_of(element); });
  });
}

}  // namespace ptx
