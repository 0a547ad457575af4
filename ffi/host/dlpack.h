// The part of DLPack's stable ABI that a consumer of "dltensor" capsules reads.
#pragma once

#include <cstdint>

namespace xla_ops::dlpack {

enum DeviceType : int32_t { kCpu = 1, kCuda = 2, kCudaHost = 3, kCudaManaged = 13 };
enum TypeCode : uint8_t { kInt = 0, kUInt = 1, kFloat = 2, kBFloat = 4, kBool = 6 };

// A DLManagedTensor starts with this.
struct Tensor {
  void* data;
  DeviceType device_type;
  int32_t device_id;
  int32_t rank;
  TypeCode code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;  // In elements; null if dense.
  uint64_t byte_offset;
};

}  // namespace xla_ops::dlpack
