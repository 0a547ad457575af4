// Tensors as sizes and strides over a storage that has no memory. Python gives it a `jax.Array`.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <torch/library.h>

#include <map>

#include "driver.h"

namespace jax_device {

// Hands out addresses with nothing behind them. Checkpoint code tells storages apart by address.
class Addresses final : public c10::DeviceAllocator {
 public:
  static Addresses& instance() {
    static auto& addresses = *new Addresses;  // Outlives every tensor.
    return addresses;
  }

  c10::DataPtr allocate_on(c10::Device device, size_t bytes) {
    const std::lock_guard lock(mutex_);
    used_bytes(device.index()).increase(bytes);
    void* address = reinterpret_cast<void*>(kFirst + next_ % kFirst);
    next_ += (bytes / 64 + 1) * 64;
    return {address, &(blocks_[address] = {address, device.index(), bytes}), release, device};
  }

  void note_owner(const c10::Storage& storage) {
    if (auto* block = storage.data_ptr().cast_context<Block>(release))
      block->owner = storage.unsafeGetStorageImpl();
  }

  // `pickle` reaches a storage through a second one that it makes from the bare address.
  c10::Storage owner_of(const c10::Storage& borrowed) {
    const std::lock_guard lock(mutex_);
    const auto found = blocks_.find(borrowed.data());
    TORCH_CHECK(found != blocks_.end() && found->second.owner,
                "jax device: a tensor cannot be made from an address");
    return c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(found->second.owner);
  }

  c10::DataPtr allocate(size_t bytes) override { return allocate_on(resolved(-1), bytes); }
  void copy_data(void*, const void*, size_t) const override {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "jax device: a storage cannot be cloned lazily");
  }
  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t) override {}
  void recordStream(const c10::DataPtr&, c10::Stream) override {}
  void resetAccumulatedStats(c10::DeviceIndex index) override {
    const std::lock_guard lock(mutex_);
    used_bytes(index).reset_accumulated();
  }
  void resetPeakStats(c10::DeviceIndex index) override {
    const std::lock_guard lock(mutex_);
    used_bytes(index).reset_peak();
  }
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    const std::lock_guard lock(mutex_);
    return stats_[index];
  }

 private:
  struct Block {
    const void* address;
    c10::DeviceIndex device;
    size_t bytes;
    c10::StorageImpl* owner = nullptr;
  };

  static void release(void* context) {
    const Block block = *static_cast<Block*>(context);
    const std::lock_guard lock(instance().mutex_);
    instance().used_bytes(block.device).decrease(block.bytes);
    instance().blocks_.erase(block.address);
  }

  c10::CachingAllocator::Stat& used_bytes(int index) { return stats_[index].allocated_bytes[0]; }

  static constexpr uint64_t kFirst = uint64_t{1} << 61;  // Beyond any real address.
  std::mutex mutex_;
  uint64_t next_ = 0;
  std::map<const void*, Block> blocks_;
  std::map<int, c10::CachingDeviceAllocator::DeviceStats> stats_;
};

// The array stays as it is. Python reads zeros past its end.
inline void resize_storage(const c10::Storage& storage, size_t bytes) {
  storage.set_data_ptr_noswap(Addresses::instance().allocate_on(storage.device(), bytes));
  storage.set_nbytes(bytes);
  Addresses::instance().note_owner(storage);
}

inline c10::Storage new_storage(c10::Device device, size_t bytes) {
  Addresses& addresses = Addresses::instance();
  return {c10::Storage::use_byte_size_t(), bytes, addresses.allocate_on(device, bytes), &addresses,
          /*resizable=*/true};
}

inline void grow_storage_to_fit(const at::Tensor& self) {
  const size_t bytes = at::detail::computeStorageNbytes(self.sizes(), self.strides(),
                                                        self.itemsize(), self.storage_offset());
  if (bytes > self.storage().nbytes()) resize_storage(self.storage(), bytes);
  Addresses::instance().note_owner(self.storage());
}

inline at::Tensor empty_strided(c10::IntArrayRef size, c10::IntArrayRef stride,
                                std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                                std::optional<c10::Device> device, std::optional<bool> pinned) {
  TORCH_CHECK(!pinned.value_or(false), "Only dense CPU tensors can be pinned");
  at::detail::check_size_nonnegative(size);
  const caffe2::TypeMeta type = c10::scalarTypeToTypeMeta(c10::dtype_or_default(dtype));
  const size_t bytes = at::detail::computeStorageNbytes(size, stride, type.itemsize());
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      new_storage(resolved(device ? device->index() : -1), bytes),
      c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), type);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(size, stride);
  Addresses::instance().note_owner(tensor.storage());
  return tensor;
}

inline const at::Tensor& resize_tensor(const at::Tensor& self, c10::IntArrayRef size,
                                       std::optional<at::MemoryFormat> format) {
  at::detail::check_size_nonnegative(size);
  if (self.sizes() != size) self.unsafeGetTensorImpl()->set_sizes_contiguous(size);
  if (format) self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  grow_storage_to_fit(self);
  return self;
}

inline at::Tensor empty(c10::IntArrayRef size, std::optional<at::ScalarType> dtype,
                        std::optional<at::Layout> layout, std::optional<c10::Device> device,
                        std::optional<bool> pinned, std::optional<at::MemoryFormat> format) {
  return resize_tensor(empty_strided({0}, {1}, dtype, layout, device, pinned), size, format);
}

inline at::Tensor& set_storage(at::Tensor& self, c10::Storage storage, int64_t offset,
                               c10::IntArrayRef size, c10::IntArrayRef stride) {
  TORCH_CHECK(storage.device() == self.device(), "cannot give a tensor on ", self.device(),
              " a storage on ", storage.device());
  TORCH_CHECK(offset >= 0, "Tensor: invalid storage offset ", offset);
  at::detail::check_size_nonnegative(size);
  c10::TensorImpl& tensor = *self.unsafeGetTensorImpl();
  tensor.set_storage_keep_dtype(std::move(storage));
  tensor.set_storage_offset(offset);
  if (stride.empty()) {
    tensor.set_sizes_contiguous(size);
  } else {
    tensor.set_sizes_and_strides(size, stride);
  }
  grow_storage_to_fit(self);
  return self;
}

inline at::Tensor& set_empty(at::Tensor& self) {
  return set_storage(self, new_storage(self.device(), 0), 0, {0}, {});
}

inline at::Tensor on_owning_storage(const at::Tensor& borrowed) {
  at::Tensor view = empty_strided({0}, {1}, borrowed.scalar_type(), {}, borrowed.device(), {});
  return set_storage(view, Addresses::instance().owner_of(borrowed.storage()),
                     borrowed.storage_offset(), borrowed.sizes(), borrowed.strides());
}

inline void record_stream(at::Tensor& self, c10::Stream stream) {
  TORCH_CHECK(stream.device_type() == kJax, "record_stream: expected a jax stream, got ", stream);
  c10::impl::getDeviceGuardImpl(kJax)->recordDataPtrOnStream(self.storage().data_ptr(), stream);
}

// Without this, `module.to` makes new parameters, which unties shared ones.
inline bool can_swap_data(const at::Tensor& self, const at::Tensor& other) {
  const auto is_plain = [](const at::Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::Dense) && tensor.has_storage();
  };
  return is_plain(self) && is_plain(other);
}

inline void register_tensor_kernels(torch::Library& library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("resize_", resize_tensor);
  library.impl("set_", set_empty);
  library.impl("set_.source_Storage", at::native::set_);
  library.impl("set_.source_Storage_storage_offset", set_storage);
  library.impl("set_.source_Tensor", at::native::set_tensor_);
  library.impl("is_set_to", at::native::is_set_to);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("unfold", at::native::unfold);
  library.impl("view_as_real", at::native::view_as_real);
  library.impl("view_as_complex", at::native::view_as_complex);
  library.impl("record_stream", record_stream);
  library.impl("_has_compatible_shallow_copy_type", can_swap_data);
}

}  // namespace jax_device
