// Calls the driver, which is written in Python. The way there is an operator with a Python kernel,
// so PyTorch takes the GIL and carries exceptions across, and no Python header is needed.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <atomic>
#include <thread>
#include <vector>

// Of Python's stable ABI.
extern "C" {
int PyGILState_Ensure();
void PyGILState_Release(int);
void PyErr_Fetch(PyObject**, PyObject**, PyObject**);
void PyErr_Restore(PyObject*, PyObject*, PyObject*);
}

namespace jax_device {

constexpr c10::DeviceType kJax = c10::DeviceType::PrivateUse1;

// A thread that asks for the GIL while Python exits is ended on the spot, which aborts the process
// if it is in a destructor. So exit waits for the calls under way, and later ones stay out.
class Visit {
 public:
  Visit() { ++visitors_; }
  ~Visit() { --visitors_; }
  bool is_admitted() const { return is_open_; }

  static void close() {
    is_open_ = false;
    while (visitors_ > 0) std::this_thread::yield();
  }

  static void forget_other_threads() { visitors_ = 0; }

 private:
  static inline std::atomic<int> visitors_ = 0;
  static inline std::atomic<bool> is_open_ = true;
};

// A destructor may call the driver while a Python exception is on its way out.
class PendingErrorSetAside {
 public:
  PendingErrorSetAside() { PyErr_Fetch(&type_, &value_, &traceback_); }
  ~PendingErrorSetAside() {
    if (type_) PyErr_Restore(type_, value_, traceback_);
    PyGILState_Release(gil_);
  }

 private:
  int gil_ = PyGILState_Ensure();
  PyObject *type_, *value_, *traceback_;
};

using Arguments = std::vector<int64_t>;

// Empty once Python is exiting.
inline std::optional<int64_t> try_call(const char* entry, Arguments args, bool may_raise = true) {
  const Visit visit;
  if (!visit.is_admitted()) return std::nullopt;
  static const auto op =
      c10::Dispatcher::singleton().findSchemaOrThrow("xla_ops_device::driver", "");
  torch::jit::Stack stack{entry, std::move(args), may_raise};
  const PendingErrorSetAside set_aside;
  // Straight to the kernel, past any mode that the caller is in.
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
  return stack[0].toInt();
}

inline int64_t call(const char* entry, Arguments args = {}) {
  const auto result = try_call(entry, std::move(args));
  TORCH_CHECK(result, "jax device: ", entry, " cannot be used while Python exits");
  return *result;
}

// The Python side reports an exception as unraisable, and then gives 0.
inline int64_t call_without_raising(const char* entry, Arguments args = {}) noexcept {
  return try_call(entry, std::move(args), false).value_or(0);
}

inline c10::Device device_at(int64_t index) { return {kJax, static_cast<c10::DeviceIndex>(index)}; }

// Makes -1 the current device, and refuses one that does not exist.
inline c10::Device resolved(c10::DeviceIndex index) {
  return device_at(try_call("resolve_device", {index}).value_or(std::max<int>(index, 0)));
}

}  // namespace jax_device
