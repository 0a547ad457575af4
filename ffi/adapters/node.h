// The generic node, as which every operator is exported. This is all that an adapter sees of
// libxla_ops.so. It needs no header of XLA's, and every failure is a std::exception.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace xla_ops::adapters {

// In ONNX. A runtime that lacks our library prints these names, so they say what is missing.
inline constexpr const char* kDomain = "needs.xla_ops.runtime_library";
inline constexpr const char* kType = "XlaOpsCall";

using Sizes = std::vector<int64_t>;

// Dense, with its sizes in the order of memory. Types go by NumPy's names.
struct Tensor {
  std::string_view type;
  void* data;
  Sizes sizes;
};

// What a runtime lends to one call.
struct Runtime {
  int threads = 1;
  // Calls `work` this many times, on any of its threads, and waits for them.
  std::function<void(int workers, const std::function<void()>& work)> spread;

  // The rest is for a GPU, where all happens in the order of the stream.
  bool is_cuda = false;
  int device = 0;
  void* stream = nullptr;
  std::function<std::shared_ptr<void>(size_t bytes)> allocate;
  std::function<void(void* to, void* from, size_t bytes)> copy;
};

// It never changes, so any number of threads may run it.
class Node {
 public:
  // An operand or a result.
  struct Port {
    std::string_view type;
    // Of a result. -1 is a size that the graph computes.
    Sizes sizes;
  };

  // torch_bridge/_core/description.py has the form of the description.
  Node(std::string_view target, std::string_view description);
  ~Node();

  const std::vector<Port>& operands() const;
  const std::vector<Port>& results() const;

  // In ONNX, the computed sizes are one more input after the operands, if there are any.
  bool has_computed_sizes() const;
  void check_counts(size_t inputs, size_t outputs) const;

  // The sizes of each result, with the computed ones filled in.
  std::vector<Sizes> result_sizes(std::span<const int64_t> computed) const;

  void run(std::span<const Tensor> operands, std::span<const Tensor> results,
           const Runtime& runtime) const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

// True once. PyTorch takes one definition of the node, and both Python and its adapter have one.
bool is_first_to_define_node();

}  // namespace xla_ops::adapters
