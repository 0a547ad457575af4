// What a decoded kernel is, and what it runs on.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace ptx {

inline constexpr int kLanes = 32;
using Mask = uint32_t;  // A bit for each lane.
using Word = uint64_t;  // Holds a value of any type in its low bytes.
using Register = std::array<Word, kLanes>;
inline constexpr Mask kAllLanes = ~Mask{0};
// The first registers of every kernel.
enum Special { kThreadIndex, kBlockSize, kBlockIndex, kSpecials };

[[noreturn]] inline void fail(const std::string& reason) { throw std::runtime_error(reason); }

template <typename T>
T value_of(Word word) {
  if constexpr (std::is_same_v<T, bool>) return word & 1;
  T value;
  std::memcpy(&value, &word, sizeof value);
  return value;
}

// Signed integers are extended, as a load into a wider register does.
template <typename T>
Word word_of(T value) {
  if constexpr (std::is_integral_v<T>) return static_cast<Word>(value);
  Word word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

template <typename Visit>
void for_each_lane(Mask lanes, Visit visit) {
  if (lanes == kAllLanes) {
    for (int lane = 0; lane < kLanes; ++lane) visit(lane);
  } else {
    for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
  }
}

// Each counts once for a whole warp. counts.py has the same order.
struct Counts {
  int64_t instructions, fmas, divisions, matrix_products;
  int64_t loads, loaded_sectors, stored_sectors, atomic_sectors, shared_passes;
  // The second adds up the instructions of each launch's longest block, which one SM must run.
  int64_t launches, longest_blocks;
};

struct Block {
  alignas(128) std::array<char, 48 << 10> shared;
  size_t shared_bytes;
  bool vote;       // Of the threads at a barrier.
  Counts* counts;  // Null unless they are wanted.
};

struct Warp {
  Block* block;
  std::vector<Register> registers;

  Register& operator[](int index) { return registers[index]; }

  Mask lanes_where(int predicate) const {
    Mask lanes = 0;
    for (int lane = 0; lane < kLanes; ++lane) lanes |= Mask(registers[predicate][lane] & 1) << lane;
    return lanes;
  }
};

using Action = std::function<void(Warp&, Mask)>;

struct Instruction {
  enum class Flow { kEachLane, kWholeWarp, kWholeBlock, kBranch, kReturn };

  Flow flow = Flow::kEachLane;
  Action run;
  int guard = -1, vote = -1;  // Predicate registers.
  bool is_guard_negated = false;
  int target = -1;
  // Whether ptxas is likely to keep it, as it does not most moves.
  bool is_counted = true;
  int64_t Counts::* tally = nullptr;
  std::string_view text;
};

struct Kernel {
  struct Parameter {
    size_t offset, bytes;
  };

  std::string name;
  std::vector<Parameter> parameters;
  alignas(64) std::array<char, 4096> arguments;
  unsigned most_threads = 1024;
  int registers = kSpecials;
  std::vector<std::pair<int, Word>> constants;  // Each has a register.
  std::vector<Instruction> code;
};

// One block at a time. Blocks and warps go in the emulator's order.
void run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, size_t shared_bytes,
              Counts* counts);

}  // namespace ptx
