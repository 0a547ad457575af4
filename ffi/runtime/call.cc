#include "runtime/call.h"

#include <algorithm>

namespace xla_ops {
namespace {

struct DTypeInfo {
  const char* name;
  int64_t bytes;
};

// In the order of DType.
constexpr DTypeInfo kDTypes[] = {{"bool", 1},   {"int8", 1},    {"int16", 2},    {"int32", 4},
                                 {"int64", 8},  {"uint8", 1},   {"uint16", 2},   {"uint32", 4},
                                 {"uint64", 8}, {"float16", 2}, {"bfloat16", 2}, {"float32", 4},
                                 {"float64", 8}};

Array named(const std::vector<Array>& arrays, size_t index, const char* name) {
  require(index < arrays.size(), name, " is missing");
  Array array = arrays[index];
  array.name = name;
  return array;
}

}  // namespace

int64_t Shape::elements() const {
  uint64_t product = 1;  // Unsigned, since it can wrap before it meets an empty axis.
  for (int64_t dim : *this) product *= dim;
  return product;
}

std::ostream& operator<<(std::ostream& out, Shape shape) {
  out << '[';
  for (size_t i = 0; i < shape.size(); ++i) out << (i ? ", " : "") << shape[i];
  return out << ']';
}

std::ostream& operator<<(std::ostream& out, DType dtype) {
  return out << kDTypes[static_cast<int>(dtype)].name;
}

int64_t bytes_of(DType dtype) { return kDTypes[static_cast<int>(dtype)].bytes; }

Shape Array::batch(size_t rank) const {
  require(shape.size() >= rank, name, " must have at least ", rank, " axes, got shape ", shape);
  return shape.first(shape.size() - rank);
}

int64_t Array::dim(int from_end) const {
  const int64_t size = shape[batch(-from_end).size()];
  require(size <= kMaxExtent, "each axis of ", name, " must be below 2^31, got shape ", shape);
  return size;
}

const Array& Array::require_float() const {
  require(dtype >= DType::kF16, name, " must have a floating type, got ", dtype);
  return *this;
}

const Array& Array::require_dtype(DType wanted) const {
  require(dtype == wanted, name, " must be ", wanted, ", got ", dtype);
  return *this;
}

const Array& Array::require_shape(Shape batch, std::initializer_list<int64_t> rest) const {
  if (shape.size() != batch.size() + rest.size() ||
      !std::equal(batch.begin(), batch.end(), shape.begin()) ||
      !std::equal(rest.begin(), rest.end(), shape.begin() + batch.size())) {
    std::vector<int64_t> wanted(batch.begin(), batch.end());
    wanted.insert(wanted.end(), rest);
    require(false, name, " must have shape ", Shape(wanted), ", got ", shape);
  }
  return *this;
}

IndexBuffer Array::as_indices() const {
  require(dtype == DType::kS32 || dtype == DType::kS64, name, " must be int32 or int64, got ",
          dtype);
  return {data, static_cast<int>(bytes_of(dtype))};
}

Array Call::operand(size_t index, const char* name) const { return named(operands, index, name); }
Array Call::result(size_t index, const char* name) const { return named(results, index, name); }

Workspace Workspace::after(const Call& call, size_t results) {
  if (call.results.size() <= results) return {};
  const Array array = call.result(results, "workspace");
  return {array.data, array.shape.elements() * bytes_of(array.dtype)};
}

Gradients::Gradients(const Call& call, size_t count) : of(count) {
  const int64_t mask = call.optional_attribute<int64_t>("output_mask").value_or(-1);
  size_t results = 0;
  for (size_t i = 0; i < count; ++i) {
    const Array operand = call.operand(i, "an operand");
    of[i].dtype = operand.dtype;
    if (!(mask >> i & 1)) continue;
    const Array result = call.result(results++, "a gradient");
    of[i].data = result.require_dtype(operand.dtype).require_shape(operand.shape, {}).data;
  }
  workspace = Workspace::after(call, results);
}

}  // namespace xla_ops
