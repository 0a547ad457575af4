// The element types that a handler can be given, under each party's name for them.
#pragma once

#include <cstdint>
#include <string_view>

#include "xla/ffi/api/c_api.h"

namespace xla_ops::host {

// What XLA promises of every buffer's address.
inline constexpr uintptr_t kAlignment = 16;

struct DataType {
  std::string_view numpy_name;
  // Older nanobinds have no names for DLPack's later codes.
  uint8_t dlpack_code, bits;
  XLA_FFI_DataType in_xla;
};

inline constexpr DataType kDataTypes[] = {
    {"float32", 2, 32, XLA_FFI_DataType_F32},
    {"float64", 2, 64, XLA_FFI_DataType_F64},
    {"float16", 2, 16, XLA_FFI_DataType_F16},
    {"bfloat16", 4, 16, XLA_FFI_DataType_BF16},
    {"int64", 0, 64, XLA_FFI_DataType_S64},
    {"int32", 0, 32, XLA_FFI_DataType_S32},
    {"int16", 0, 16, XLA_FFI_DataType_S16},
    {"int8", 0, 8, XLA_FFI_DataType_S8},
    {"uint64", 1, 64, XLA_FFI_DataType_U64},
    {"uint32", 1, 32, XLA_FFI_DataType_U32},
    {"uint16", 1, 16, XLA_FFI_DataType_U16},
    {"uint8", 1, 8, XLA_FFI_DataType_U8},
    {"bool", 6, 8, XLA_FFI_DataType_PRED},
    {"complex64", 5, 64, XLA_FFI_DataType_C64},
    {"complex128", 5, 128, XLA_FFI_DataType_C128},
    {"float8_e4m3fn", 10, 8, XLA_FFI_DataType_F8E4M3FN},
    {"float8_e4m3fnuz", 11, 8, XLA_FFI_DataType_F8E4M3FNUZ},
    {"float8_e5m2", 12, 8, XLA_FFI_DataType_F8E5M2},
    {"float8_e5m2fnuz", 13, 8, XLA_FFI_DataType_F8E5M2FNUZ},
    {"float8_e8m0fnu", 14, 8, XLA_FFI_DataType_F8E8M0FNU},
};

}  // namespace xla_ops::host
