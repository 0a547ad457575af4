// A random generator is a seed and a count of draws, from which Python derives each JAX key.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/core/Generator.h>

#include <cstring>
#include <map>

#include "driver.h"

namespace jax_device {

class Generator final : public c10::GeneratorImpl {
 public:
  explicit Generator(c10::Device device)
      : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

  void set_current_seed(uint64_t seed) override { state_ = {seed, 0}; }
  uint64_t current_seed() const override { return state_.seed; }
  void set_offset(uint64_t offset) override { state_.draws = offset; }
  uint64_t get_offset() const override { return state_.draws; }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return state_.seed;
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof state_, "the state of a jax generator has ", sizeof state_,
                " bytes, got ", bytes.numel());
    std::memcpy(&state_, bytes.data(), sizeof state_);
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof state_}, at::kByte);
    std::memcpy(bytes.mutable_data_ptr(), &state_, sizeof state_);
    return bytes.getIntrusivePtr();
  }

 private:
  Generator* clone_impl() const override {
    auto* copy = new Generator(device());
    copy->state_ = state_;
    return copy;
  }

  // Checkpoints store these bytes.
  struct {
    uint64_t seed = c10::default_rng_seed_val, draws = 0;
  } state_;
};

inline const at::Generator& default_generator(c10::DeviceIndex index) {
  static std::mutex mutex;
  static auto& generators = *new std::map<int, at::Generator>;  // Outlives Python's references.
  const c10::Device device = resolved(index);
  const std::lock_guard lock(mutex);
  at::Generator& generator = generators[device.index()];
  if (!generator.defined()) generator = at::make_generator<Generator>(device);
  return generator;
}

}  // namespace jax_device
