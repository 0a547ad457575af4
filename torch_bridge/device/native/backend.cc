// Fills PyTorch's PrivateUse1 slot. Built against the user's PyTorch on first use.
#include <ATen/autocast_mode.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <pthread.h>

#include "generator.h"
#include "guard.h"
#include "tensors.h"

namespace jax_device {
namespace {

// JAX stages its own transfers, so pinned memory need only be harmless. PyTorch takes it for
// granted that an accelerator has this allocator.
struct PinnedMemory final : at::HostAllocator {
  static PinnedMemory& instance() {
    static auto& memory = *new PinnedMemory;  // Outlives every tensor.
    return memory;
  }

  c10::DataPtr allocate(size_t bytes) override { return c10::GetCPUAllocator()->allocate(bytes); }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
  bool record_event(void*, void*, c10::Stream) override { return false; }
  void empty_cache() override {}
  at::HostStats get_stats() override { return {}; }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}
};

struct Hooks final : at::PrivateUse1HooksInterface {
  using DeviceIndex = c10::DeviceIndex;

  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return deviceCount() > 0; }
  bool hasPrimaryContext(DeviceIndex index) const override {
    return try_call("has_primary_context", {index}).value_or(false);
  }
  DeviceIndex deviceCount() const override { return Guard().deviceCount(); }
  DeviceIndex getCurrentDevice() const override { return Guard().getDevice().index(); }
  void setCurrentDevice(DeviceIndex index) const override { Guard().setDevice(device_at(index)); }
  DeviceIndex exchangeDevice(DeviceIndex index) const override {
    return Guard().exchangeDevice(device_at(index)).index();
  }
  DeviceIndex maybeExchangeDevice(DeviceIndex index) const override {
    return exchangeDevice(index);
  }
  const at::Generator& getDefaultGenerator(DeviceIndex index) const override {
    return default_generator(index);
  }
  at::Generator getNewGenerator(DeviceIndex index) const override {
    return at::make_generator<Generator>(resolved(index));
  }
  c10::Allocator* getPinnedMemoryAllocator() const override { return &PinnedMemory::instance(); }
  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(storage, bytes);
  }
};

// Kernels last as long as their library, so none is ever freed.
torch::Library& kernels_for(const char* name_space, c10::DispatchKey key) {
  return *new torch::Library(torch::Library::IMPL, name_space, key, __FILE__, __LINE__);
}

// The operators and policies of CUDA's autocast.
void register_autocast() {
  using namespace at;
  kernels_for("_", c10::DispatchKey::AutocastPrivateUse1)
      .fallback(torch::CppFunction::makeFallthrough());
  torch::Library& m = kernels_for("aten", c10::DispatchKey::AutocastPrivateUse1);
#define IN_HALF(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, lower_precision_fp)
#define IN_FLOAT(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, fp32)
#define INTO_FLOAT(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, fp32_set_opt_dtype)
#define IN_WIDEST(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, promote)
  AT_FORALL_LOWER_PRECISION_FP(IN_HALF)
  AT_FORALL_FP32(IN_FLOAT)
  AT_FORALL_FP32_SET_OPT_DTYPE(INTO_FLOAT)
  AT_FORALL_PROMOTE(IN_WIDEST)
  IN_FLOAT(binary_cross_entropy)
}

}  // namespace

TORCH_LIBRARY(xla_ops_device, library) {
  library.def("driver(str entry, int[] args, bool may_raise) -> int");
  library.def("on_owning_storage", on_owning_storage);
  library.def("default_generator", [](int64_t index) { return default_generator(index); });
}

#pragma GCC visibility push(default)

// The guard alone, which is what the autograd engine counts devices by. False if the slot is taken.
extern "C" bool install_guard() {
  static const Guard& guard = *new Guard;
  if (at::isPrivateUse1HooksRegistered()) return false;
  if (c10::impl::hasDeviceGuardImpl(kJax)) return c10::impl::getDeviceGuardImpl(kJax) == &guard;
  c10::impl::DeviceGuardImplRegistrar(kJax, &guard);
  pthread_atfork(nullptr, nullptr, Visit::forget_other_threads);
  return true;
}

extern "C" void install_backend() {
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  at::setHostAllocator(kJax, &PinnedMemory::instance());
  c10::SetAllocator(kJax, &Addresses::instance());
  register_tensor_kernels(kernels_for("aten", c10::DispatchKey::PrivateUse1));
  register_autocast();
}

// The caller must not hold the GIL.
extern "C" void close_driver() { Visit::close(); }

#pragma GCC visibility pop

}  // namespace jax_device
