// One instruction as it is written, and the functions that decode it.
#pragma once

#include <algorithm>
#include <map>
#include <string_view>

#include "machine.h"

namespace ptx {

struct Operand {
  std::vector<int> registers;  // Several for `{a, b}` or `a|b`.
  int64_t offset = 0;          // Of an address.
};

class Statement {
 public:
  // `words` are those of "ld.global.f32".
  Statement(std::vector<std::string_view> words, std::vector<Operand> operands)
      : operands(std::move(operands)), opcode(words[0]), left_(words.begin() + 1, words.end()) {}

  const std::vector<Operand> operands;
  const std::string_view opcode;
  Instruction decoded;

  // A decoder takes each modifier that it carries out. One that is left over is an error.
  bool take(std::string_view modifier) {
    const auto found = std::ranges::find(left_, modifier);
    return found != left_.end() && (left_.erase(found), true);
  }
  // The first that is any of these, or "".
  std::string_view take_any(std::initializer_list<std::string_view> modifiers) {
    const auto found = std::ranges::find_first_of(left_, modifiers);
    if (found == left_.end()) return "";
    const std::string_view modifier = *found;
    left_.erase(found);
    return modifier;
  }
  void need(std::string_view modifier) { require(take(modifier)); }
  static void require(bool is_known) {
    if (!is_known) fail("an unknown instruction");
  }
  bool is_understood() const { return left_.empty(); }

  int at(size_t operand) const {
    require(operand < operands.size() && operands[operand].registers.size() == 1);
    return operands[operand].registers[0];
  }

  // Takes the next type, and gives decode<T>(). A "b" type is unsigned.
  template <typename Decode>
  Action with_type(Decode decode) {
    const std::string_view type = take_any({"pred", "b8", "b16", "b32", "b64", "u8", "u16", "u32",
                                            "u64", "s8", "s16", "s32", "s64", "f32", "f64"});
    require(!type.empty());
    if (type == "pred") return decode.template operator()<bool>();
    if (type == "f32") return decode.template operator()<float>();
    if (type == "f64") return decode.template operator()<double>();
    const auto integer = [&]<typename T>() -> Action {
      if (type[0] == 's') return decode.template operator()<T>();
      return decode.template operator()<std::make_unsigned_t<T>>();
    };
    if (type.ends_with("8")) return integer.template operator()<int8_t>();
    if (type.ends_with("16")) return integer.template operator()<int16_t>();
    if (type.ends_with("32")) return integer.template operator()<int32_t>();
    return integer.template operator()<int64_t>();
  }

  // Sets the first operand to the function of the others, which have these types.
  template <typename... Inputs, typename Function>
  Action in_each_lane(Function function) const {
    require(operands.size() == 1 + sizeof...(Inputs));
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) -> Action {
      return [function, to = at(0), from = std::array{at(kIndex + 1)...}](Warp& warp, Mask lanes) {
        Word* results = warp[to].data();
        const Word* inputs[] = {warp[from[kIndex]].data()...};
        for_each_lane(lanes, [&](int lane) {
          results[lane] = word_of(function(value_of<Inputs>(inputs[kIndex][lane])...));
        });
      };
    }(std::index_sequence_for<Inputs...>());
  }

 private:
  std::vector<std::string_view> left_;
};

// Each gives no action for an instruction that is not of its kind.
Action decode_arithmetic(Statement& statement);
Action decode_conversion(Statement& statement);
Action decode_access(Statement& statement);
Action decode_collective(Statement& statement);

// The kernels of a module, by name. They refer to `text`.
void read_module(std::string_view text, std::map<std::string, Kernel>& kernels);

// The state space that an address lies in. Those in shared memory are offsets.
class Space {
 public:
  explicit Space(Statement& statement)
      : name_(statement.take_any({"global", "shared", "param"})), is_shared_(name_ == "shared") {}

  bool is_parameter() const { return name_ == "param"; }
  bool is_shared() const { return is_shared_; }
  char* resolve(Block& block, Word address, size_t bytes, size_t alignment) const;

 private:
  std::string_view name_;
  bool is_shared_;
};

}  // namespace ptx
