// What a handler sees of one call, and the checks that it makes before a kernel indexes anything.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "runtime/scalar.h"

namespace xla::ffi {
class Dictionary;
}

namespace xla_ops {

// Kernels keep sizes of single axes, planes and box counts in 32 bits.
inline constexpr int64_t kMaxExtent = (int64_t{1} << 31) - 1;

struct Shape : std::span<const int64_t> {
  using span::span;
  Shape(span dims) : span(dims) {}
  int64_t elements() const;
};

std::ostream& operator<<(std::ostream& out, Shape shape);
std::ostream& operator<<(std::ostream& out, DType dtype);
int64_t bytes_of(DType dtype);

// Throws std::invalid_argument with the parts as its message, unless the condition holds.
template <typename... Parts>
void require(bool condition, const Parts&... parts) {
  if (condition) [[likely]]
    return;
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

// A dense row-major buffer.
struct Array {
  void* data;
  DType dtype;
  Shape shape;
  const char* name = "";

  // The size of an axis counted from the end: dim(-1) is the last.
  int64_t dim(int from_end) const;
  // The axes before the last `rank` ones.
  Shape batch(size_t rank) const;

  const Array& require_float() const;
  const Array& require_dtype(DType wanted) const;
  const Array& require_shape(Shape batch, std::initializer_list<int64_t> rest) const;
  IndexBuffer as_indices() const;
};

struct Call {
  std::vector<Array> operands, results;
  const xla::ffi::Dictionary* attributes;

  Array operand(size_t index, const char* name) const;
  Array result(size_t index, const char* name) const;

  // T is bool, int64_t, double or std::span<const double>.
  template <typename T>
  std::optional<T> optional_attribute(std::string_view name) const;

  template <typename T>
  T attribute(std::string_view name) const {
    const std::optional<T> value = optional_attribute<T>(name);
    require(value.has_value(), "the attribute ", name, " is missing");
    return *value;
  }
};

// Device memory for a CUDA kernel: the bytes of a call's extra, last result.
struct Workspace {
  void* data = nullptr;
  int64_t bytes = 0;

  // Empty if the call has no more than `results` results.
  static Workspace after(const Call& call, size_t results);
};

// The results of a backward call, for its first `count` operands. Each has its operand's shape and
// type. With the attribute "output_mask", only the operands whose bits are set in it have one.
struct Gradients {
  std::vector<FloatBuffer> of;
  Workspace workspace;

  Gradients(const Call& call, size_t count);
};

}  // namespace xla_ops
