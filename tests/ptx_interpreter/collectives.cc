// Instructions that a whole warp or block carries out together.
#include <cmath>

#include "runtime/scalar.h"
#include "statement.h"

namespace ptx {
namespace {

void require_every_lane(Warp& warp, int members, Mask lanes) {
  if (Mask(warp[members][std::countr_zero(lanes)]) != kAllLanes || lanes != kAllLanes)
    fail("only whole warps are interpreted");
}

Action barrier(Statement& s) {
  if (s.take("warp")) {
    s.need("sync");
    return
        [members = s.at(0)](Warp& warp, Mask lanes) { require_every_lane(warp, members, lanes); };
  }
  s.decoded.flow = Instruction::Flow::kWholeBlock;
  if (s.take("sync") && s.operands.size() == 1) return [](Warp&, Mask) {};
  s.require(s.take("red") && s.take("or") && s.take("pred") && s.operands.size() == 3);
  s.decoded.vote = s.at(2);
  return [to = s.at(0)](Warp& warp, Mask) { warp[to].fill(warp.block->vote); };
}

Action shuffle(Statement& s) {
  const bool flips = s.take("bfly");
  s.require(s.take("sync") && (flips || s.take("idx")) && s.take("b32"));
  return [flips, to = s.operands.at(0).registers, from = s.at(1), source = s.at(2),
          bounds = s.at(3), members = s.at(4)](Warp& warp, Mask lanes) {
    require_every_lane(warp, members, lanes);
    if (uint32_t(warp[bounds][0]) != kLanes - 1) fail("only whole warps are interpreted");
    const Register offered = warp[from];
    for (int lane = 0; lane < kLanes; ++lane)
      warp[to[0]][lane] = offered[((flips ? lane : 0) ^ warp[source][lane]) % kLanes];
    if (to.size() == 2) warp[to[1]].fill(true);
  };
}

Action ballot(Statement& s) {
  s.require(s.take("sync") && s.take("ballot") && s.take("b32"));
  return [to = s.at(0), vote = s.at(1), members = s.at(2)](Warp& warp, Mask lanes) {
    require_every_lane(warp, members, lanes);
    warp[to].fill(warp.lanes_where(vote));
  };
}

Action least_of_warp(Statement& s) {
  s.require(s.take("sync") && s.take("min"));
  const bool is_signed = s.take("s32");
  s.require(is_signed || s.take("u32"));
  return [=, to = s.at(0), from = s.at(1), members = s.at(2)](Warp& warp, Mask lanes) {
    require_every_lane(warp, members, lanes);
    warp[to].fill(std::ranges::min(warp[from], {}, [&](Word word) {
      return is_signed ? int64_t{int32_t(word)} : int64_t{uint32_t(word)};
    }));
  };
}

constexpr int kSide = 16;

// How a matrix lies in registers is not specified. Here its rows fill one after another.
struct Fragment {
  std::vector<int> registers;
  std::string_view type;

  int bytes() const { return type == "s8" ? 1 : type.ends_with("16") ? 2 : 4; }

  char* element(Warp& warp, int index) const {
    const int byte = index * bytes(), word = byte / 4;
    return reinterpret_cast<char*>(&warp[registers[word / kLanes]][word % kLanes]) + byte % 4;
  }

  std::vector<double> values(Warp& warp, int count) const {
    std::vector<double> found(count);
    const auto read = [&]<typename T>(T, Word kept = ~Word{0}) {
      for (int i = 0; i < count; ++i) {
        Word word = 0;
        std::memcpy(&word, element(warp, i), sizeof(T));
        found[i] = value_of<T>(word & kept);
      }
    };
    if (type == "s8") read(int8_t());
    if (type == "s32") read(int32_t());
    if (type == "f16") read(xla_ops::Float16());
    if (type == "bf16") read(xla_ops::BFloat16());
    if (type == "tf32") read(float(), ~Word{0x1fff});
    if (type == "f32") read(float());
    return found;
  }
};

std::string_view take_element_type(Statement& s) {
  return s.take_any({"s8", "s32", "f16", "bf16", "tf32", "f32"});
}

Action matrix_access(Statement& s, bool stores, int depth) {
  const std::string_view role = s.take_any({"a", "b", "d"}), order = s.take_any({"row", "col"});
  const Fragment fragment{s.operands.at(stores).registers, take_element_type(s)};
  const int rows = role == "b" ? depth : kSide, columns = role == "a" ? depth : kSide;
  const int bytes = fragment.bytes();
  const bool by_rows = order == "row";
  return [=, space = Space(s), base = s.at(!stores), offset = s.operands[!stores].offset,
          stride = s.at(2)](Warp& warp, Mask) {
    if (std::ranges::count(warp[base], warp[base][0]) != kLanes)
      fail("the lanes of a warp name different matrices");
    const size_t pitch = uint32_t(warp[stride][0]) * bytes;
    if (pitch % 16 != 0) fail("a misaligned stride");
    const size_t extent =
        (by_rows ? rows - 1 : columns - 1) * pitch + (by_rows ? columns : rows) * bytes;
    char* matrix = space.resolve(*warp.block, warp[base][0] + offset, extent, 32);
    for (int i = 0; i < rows * columns; ++i) {
      const int row = i / columns, column = i % columns;
      char* in_memory =
          matrix + (by_rows ? row * pitch + column * bytes : column * pitch + row * bytes);
      char* in_registers = fragment.element(warp, i);
      std::memcpy(stores ? in_memory : in_registers, stores ? in_registers : in_memory, bytes);
    }
    if (Counts* counts = warp.block->counts) counts->shared_passes += rows * columns * bytes / 128;
  };
}

// Tensor cores may round their sums toward zero, which is the worse way.
float truncated(double sum) {
  const float nearest = sum;
  return std::isfinite(nearest) && std::fabs(nearest) > std::fabs(sum)
             ? std::nextafter(nearest, 0.f)
             : nearest;
}

Action matrix_product(Statement& s, int depth) {
  s.decoded.tally = &Counts::matrix_products;
  for (int operand = 0; operand < 2; ++operand) s.take_any({"row", "col"});
  std::vector<std::string_view> types;
  while (types.push_back(take_element_type(s)), !types.back().empty());
  // float16 factors are not named.
  const std::string_view factors = types.size() == 3 ? "f16" : types.at(1);
  s.require(types[0] == (factors == "s8" ? "s32" : "f32") && s.operands.size() == 4);
  const Fragment to{s.operands[0].registers, types[0]}, from{s.operands[3].registers, types[0]};
  const Fragment left{s.operands[1].registers, factors}, right{s.operands[2].registers, factors};
  return [=, is_exact = factors == "s8"](Warp& warp, Mask) {
    const auto a = left.values(warp, kSide * depth), b = right.values(warp, depth * kSide);
    auto sums = from.values(warp, kSide * kSide);
    for (int row = 0; row < kSide; ++row) {
      for (int k = 0; k < depth; ++k) {
        for (int column = 0; column < kSide; ++column)
          sums[row * kSide + column] += a[row * depth + k] * b[k * kSide + column];
      }
    }
    for (int i = 0; i < kSide * kSide; ++i) {
      const Word word = is_exact ? int64_t(sums[i]) : word_of(truncated(sums[i]));
      std::memcpy(to.element(warp, i), &word, 4);
    }
  };
}

Action matrix_instruction(Statement& s) {
  s.require(s.take("sync") && s.take("aligned"));
  const int depth = s.take("m16n16k8") ? 8 : (s.need("m16n16k16"), 16);
  const std::string_view kind = s.take_any({"load", "store", "mma"});
  s.require(!kind.empty());
  const Action action =
      kind == "mma" ? matrix_product(s, depth) : matrix_access(s, kind == "store", depth);
  return [action](Warp& warp, Mask lanes) {
    if (lanes != kAllLanes) fail("wmma needs the whole warp");
    action(warp, lanes);
  };
}

}  // namespace

Action decode_collective(Statement& s) {
  static const std::map<std::string_view, Action (*)(Statement&)> decoders = {
      {"bar", barrier},
      {"shfl", shuffle},
      {"vote", ballot},
      {"redux", least_of_warp},
      {"wmma", matrix_instruction}};
  const auto found = decoders.find(s.opcode);
  if (found == decoders.end()) return nullptr;
  s.decoded.flow = Instruction::Flow::kWholeWarp;
  return found->second(s);
}

}  // namespace ptx
