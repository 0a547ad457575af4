// PyTorch's device guard: devices, streams and events, each forwarded to the driver.
#pragma once

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "driver.h"

namespace jax_device {

// The entries that PyTorch's scoped guards use keep quiet while Python exits.
struct Guard final : c10::impl::DeviceGuardImplInterface {
  using Device = c10::Device;
  using DeviceIndex = c10::DeviceIndex;
  using Stream = c10::Stream;

  static Stream stream_on(Device device, int64_t id) {
    return Stream(Stream::UNSAFE, device.has_index() ? device : resolved(-1), id);
  }
  static int64_t id_of(void* event) { return reinterpret_cast<intptr_t>(event); }

  c10::DeviceType type() const override { return kJax; }

  // Autograd indexes by it unchecked, so the last good answer stands in for a failed one.
  DeviceIndex deviceCount() const noexcept override {
    static std::atomic<DeviceIndex> known = 0;
    if (const int64_t count = call_without_raising("device_count")) known = count;
    return known;
  }
  Device getDevice() const override { return device_at(try_call("get_device", {}).value_or(0)); }
  void setDevice(Device device) const override { try_call("set_device", {device.index()}); }
  void uncheckedSetDevice(Device device) const noexcept override {
    call_without_raising("set_device", {device.index()});
  }
  Device exchangeDevice(Device device) const override {
    return device_at(try_call("exchange_device", {device.index()}).value_or(0));
  }
  void synchronizeDevice(DeviceIndex index) const override { call("synchronize_device", {index}); }

  Stream getStream(Device device) const override {
    return stream_on(device, try_call("get_stream", {device.index()}).value_or(0));
  }
  Stream getDefaultStream(Device device) const override {
    return stream_on(device, try_call("get_default_stream", {device.index()}).value_or(0));
  }
  Stream getNewStream(Device device, int priority) const override {
    return stream_on(device, call("get_new_stream", {device.index(), priority}));
  }
  Stream getStreamFromGlobalPool(Device device, bool is_urgent) const override {
    return stream_on(device, call("get_stream_from_pool", {device.index(), is_urgent}));
  }
  Stream exchangeStream(Stream stream) const override {
    const auto previous = try_call("exchange_stream", {stream.device_index(), stream.id()});
    return stream_on(stream.device(), previous.value_or(0));
  }
  bool queryStream(const Stream& stream) const override {
    return call("query_stream", {stream.device_index(), stream.id()});
  }
  void synchronizeStream(const Stream& stream) const override {
    call("synchronize_stream", {stream.device_index(), stream.id()});
  }
  void recordDataPtrOnStream(const c10::DataPtr&, const Stream& stream) const override {
    try_call("record_stream", {stream.device_index(), stream.id()});
  }

  void record(void** event, const Stream& stream, DeviceIndex, c10::EventFlag flag) const override {
    const bool is_timed = flag == c10::EventFlag::BACKEND_DEFAULT;
    *event = reinterpret_cast<void*>(
        call("record_event", {id_of(*event), stream.device_index(), stream.id(), is_timed}));
  }
  void block(void* event, const Stream& stream) const override {
    if (event) call("block_stream", {id_of(event), stream.device_index(), stream.id()});
  }
  bool queryEvent(void* event) const override {
    return !event || call("query_event", {id_of(event)});
  }
  void synchronizeEvent(void* event) const override {
    if (event) call("synchronize_event", {id_of(event)});
  }
  double elapsedTime(void* start, void* end, DeviceIndex) const override {
    return 1e-6 * call("elapsed_nanoseconds", {id_of(start), id_of(end)});
  }
  void destroyEvent(void* event, DeviceIndex) const noexcept override {
    if (event) call_without_raising("destroy_event", {id_of(event)});
  }
};

}  // namespace jax_device
