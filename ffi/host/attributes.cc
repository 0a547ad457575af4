#include "host/attributes.h"

namespace xla_ops::host {

XLA_FFI_AttrType Attributes::encode(Value& value, Entry& entry) {
  if (auto* scalar = std::get_if<Scalar>(&value)) {
    entry.scalar = {scalar->type, scalar->bytes.data()};
    return XLA_FFI_AttrType_SCALAR;
  }
  if (auto* array = std::get_if<Array>(&value)) {
    entry.array = {array->type, array->size, array->bytes.data()};
    return XLA_FFI_AttrType_ARRAY;
  }
  if (auto* string = std::get_if<std::string>(&value)) {
    entry.string = {string->data(), string->size()};
    return XLA_FFI_AttrType_STRING;
  }
  entry.dictionary = std::get<std::unique_ptr<const Attributes>>(value)->encoded();
  return XLA_FFI_AttrType_DICTIONARY;
}

Attributes::Attributes(Map values)
    : values_(std::move(values)),
      entries_(values_.size()),
      types_(values_.size()),
      names_(values_.size()),
      addresses_(values_.size()) {
  int64_t i = 0;
  for (auto& [name, value] : values_) {
    Entry& entry = entries_[i];
    entry.name = {name.data(), name.size()};
    types_[i] = encode(value, entry);
    names_[i] = &entry.name;
    addresses_[i++] = &entry.scalar;  // Every member of the union starts there.
  }
  encoded_ = {XLA_FFI_Attrs_STRUCT_SIZE, nullptr, i, types_.data(), names_.data(),
              addresses_.data()};
}

}  // namespace xla_ops::host
