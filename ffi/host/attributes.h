// A call's attributes, in the form that an XLA call frame points to.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "xla/ffi/api/c_api.h"

namespace xla_ops::host {

// Owns copies of its values, and never changes, so any number of calls may share it.
class Attributes {
 public:
  struct Scalar {
    XLA_FFI_DataType type;
    std::vector<std::byte> bytes;
  };
  struct Array {
    XLA_FFI_DataType type;
    size_t size;
    std::vector<std::byte> bytes;
  };
  using Value = std::variant<Scalar, Array, std::string, std::unique_ptr<const Attributes>>;
  // Handlers rely on the order of the names.
  using Map = std::map<std::string, Value>;

  explicit Attributes(Map values);
  Attributes(const Attributes&) = delete;

  const XLA_FFI_Attrs& encoded() const { return encoded_; }

  template <typename T>
  static Scalar scalar(XLA_FFI_DataType type, T value) {
    return {type, array<T>(type, {&value, 1}).bytes};
  }

  template <typename T>
  static Array array(XLA_FFI_DataType type, std::span<const T> values) {
    const auto bytes = std::as_bytes(values);
    return {type, values.size(), {bytes.begin(), bytes.end()}};
  }

 private:
  struct Entry {
    XLA_FFI_ByteSpan name;
    union {
      XLA_FFI_Scalar scalar;
      XLA_FFI_Array array;
      XLA_FFI_ByteSpan string;
      XLA_FFI_Attrs dictionary;
    };
  };

  static XLA_FFI_AttrType encode(Value& value, Entry& entry);

  Map values_;
  std::vector<Entry> entries_;
  std::vector<XLA_FFI_AttrType> types_;
  std::vector<XLA_FFI_ByteSpan*> names_;
  std::vector<void*> addresses_;
  XLA_FFI_Attrs encoded_;
};

}  // namespace xla_ops::host
