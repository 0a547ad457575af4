// Calls an XLA FFI handler without XLA, on DLPack tensors. This is PyTorch's way in.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "host/dlpack.h"
#include "runtime/target.h"
#include "xla/ffi/api/c_api.h"

namespace xla_ops::host {

struct Attribute {
  std::string_view name;
  std::variant<bool, int64_t, double, std::vector<double>> value;
};

// Borrows the tensors and names. Failures are std::invalid_argument or std::runtime_error.
class CallFrame {
 public:
  CallFrame(const std::vector<const dlpack::Tensor*>& operands,
            const std::vector<const dlpack::Tensor*>& results, std::vector<Attribute> attributes);

  // `stream` is for CUDA handlers, and `threads` for CPU ones.
  void run(Handler* handler, void* stream, const Threads& threads);

 private:
  void add_buffer(const dlpack::Tensor& tensor);

  size_t operand_count_;
  std::vector<XLA_FFI_Buffer> buffers_;
  std::vector<Attribute> attributes_;
  int device_ = -1;  // -1 for host memory.
};

}  // namespace xla_ops::host
