// Handlers that use each part of XLA's FFI, written as another project would write them.
#include <chrono>
#include <cstring>
#include <latch>
#include <span>
#include <sstream>
#include <thread>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Numbers = ffi::ResultBuffer<ffi::S32>;

namespace {

void write_bytes(std::ostream& out, const void* data, size_t size) {
  for (size_t i = 0; i < size; ++i) out << ' ' << int{static_cast<const uint8_t*>(data)[i]};
}

size_t width_of(XLA_FFI_DataType type) { return ffi::ByteWidth(static_cast<ffi::DataType>(type)); }

void describe(std::ostream& out, const XLA_FFI_Attrs& attrs) {
  for (int64_t i = 0; i < attrs.size; ++i) {
    out << std::string_view(attrs.names[i]->ptr, attrs.names[i]->len) << '(';
    if (attrs.types[i] == XLA_FFI_AttrType_SCALAR) {
      const auto& scalar = *static_cast<XLA_FFI_Scalar*>(attrs.attrs[i]);
      write_bytes(out << "scalar " << int{scalar.dtype}, scalar.value, width_of(scalar.dtype));
    } else if (attrs.types[i] == XLA_FFI_AttrType_ARRAY) {
      const auto& array = *static_cast<XLA_FFI_Array*>(attrs.attrs[i]);
      write_bytes(out << "array " << int{array.dtype}, array.data,
                  array.size * width_of(array.dtype));
    } else if (attrs.types[i] == XLA_FFI_AttrType_STRING) {
      const auto& text = *static_cast<XLA_FFI_ByteSpan*>(attrs.attrs[i]);
      write_bytes(out << "string", text.ptr, text.len);
    } else {
      describe(out, *static_cast<XLA_FFI_Attrs*>(attrs.attrs[i]));
    }
    out << ") ";
  }
}

XLA_FFI_DEFINE_HANDLER(kNothing, [] { return ffi::Error::Success(); }, ffi::Ffi::Bind());

ffi::Error copy(ffi::AnyBuffer input, ffi::Result<ffi::AnyBuffer> output) {
  std::memcpy(output->untyped_data(), input.untyped_data(), input.size_bytes());
  return ffi::Error::Success();
}

ffi::Error addresses(ffi::RemainingArgs inputs, ffi::ResultBuffer<ffi::S64> found) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    found->typed_data()[i] =
        reinterpret_cast<int64_t>(inputs.get<ffi::AnyBuffer>(i)->untyped_data());
  }
  found->typed_data()[inputs.size()] = reinterpret_cast<int64_t>(found->untyped_data());
  return ffi::Error::Success();
}

ffi::Error increment(ffi::Buffer<ffi::S32> input, Numbers output) {
  if (input.untyped_data() != output->untyped_data()) return ffi::Error::Internal("no alias");
  for (size_t i = 0; i < input.element_count(); ++i) ++output->typed_data()[i];
  return ffi::Error::Success();
}

// Every task waits for all the others, so each needs a thread.
ffi::Error meet(ffi::ThreadPool pool, Numbers count) {
  const int64_t threads = pool.num_threads();
  const auto met = std::make_shared<std::latch>(threads + 1);
  for (int64_t i = 0; i < threads; ++i) pool.Schedule([met] { met->arrive_and_wait(); });
  met->arrive_and_wait();
  *count->typed_data() = threads;
  return ffi::Error::Success();
}

// Each element is written late, by a task that another one scheduled.
ffi::Future later(ffi::ThreadPool pool, Numbers squares, bool fails) {
  ffi::CountDownPromise promise(squares->element_count());
  ffi::Future future(promise);
  for (size_t i = 0; i < squares->element_count(); ++i) {
    pool.Schedule([=]() mutable {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      pool.Schedule([=]() mutable {
        squares->typed_data()[i] = i * i;
        if (fails && i == 3) return void(promise.CountDown(ffi::Error::Internal("late failure")));
        promise.CountDown();
      });
    });
  }
  return future;
}

ffi::Future on_own_thread(Numbers answer) {
  ffi::Promise promise;
  ffi::Future future(promise);
  std::thread([=]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    *answer->typed_data() = 42;
    promise.SetAvailable();
  }).detach();
  return future;
}

ffi::Error scratch(ffi::ScratchAllocator allocator, Numbers sum, int64_t size, int64_t alignment) {
  uint8_t* blocks[2];
  for (uint8_t value : {0, 1}) {
    const std::optional<void*> block = allocator.Allocate(size, alignment);
    if (!block) return ffi::Error(ffi::ErrorCode::kResourceExhausted, "no scratch memory");
    if (reinterpret_cast<uintptr_t>(*block) % alignment) return ffi::Error::Internal("misaligned");
    std::memset(blocks[value] = static_cast<uint8_t*>(*block), value + 1, size);
  }
  *sum->typed_data() = 0;
  for (int64_t i = 0; i < size; ++i) *sum->typed_data() += blocks[0][i] + blocks[1][i];
  return ffi::Error::Success();
}

ffi::Error context(int32_t ordinal, ffi::RunId run, Numbers found) {
  found->typed_data()[0] = ordinal;
  found->typed_data()[1] = run.run_id;
  return ffi::Error::Success();
}

ffi::Error stream(void* stream, Numbers found) {
  *found->typed_data() = reinterpret_cast<intptr_t>(stream);
  return ffi::Error::Success();
}

struct Kept {
  static inline ffi::TypeId id = {77};
};

ffi::ErrorOr<std::unique_ptr<Kept>> make_state() { return std::make_unique<Kept>(); }
ffi::Error use(Kept*, Numbers) { return ffi::Error::Success(); }

auto bind() { return ffi::Ffi::Bind(); }
using S32 = ffi::Buffer<ffi::S32>;

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(Copy, copy, bind().Arg<ffi::AnyBuffer>().Ret<ffi::AnyBuffer>(),
                              {ffi::Traits::kCmdBufferCompatible});
XLA_FFI_DEFINE_HANDLER_SYMBOL(Addresses, addresses,
                              bind().RemainingArgs().Ret<ffi::Buffer<ffi::S64>>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(Increment, increment, bind().Arg<S32>().Ret<S32>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(Meet, meet, bind().Ctx<ffi::ThreadPool>().Ret<S32>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(Later, later,
                              bind().Ctx<ffi::ThreadPool>().Ret<S32>().Attr<bool>("fails"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(OnOwnThread, on_own_thread, bind().Ret<S32>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    Scratch, scratch,
    bind().Ctx<ffi::ScratchAllocator>().Ret<S32>().Attr<int64_t>("size").Attr<int64_t>(
        "alignment"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(Context, context,
                              bind().Ctx<ffi::DeviceOrdinal>().Ctx<ffi::RunId>().Ret<S32>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(Stream, stream, bind().Ctx<ffi::PlatformStream<void*>>().Ret<S32>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(MakeState, make_state, ffi::Ffi::BindInstantiate());
XLA_FFI_DEFINE_HANDLER_SYMBOL(ReadState, use, bind().Ctx<ffi::State<Kept>>().Ret<S32>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(ReadUserData, use, bind().Ctx<ffi::UserData<Kept>>().Ret<S32>());

// Writes all that it is given, as text, to its first result.
extern "C" XLA_FFI_Error* Describe(XLA_FFI_CallFrame* frame) {
  if (frame->extension_start != nullptr) return kNothing(frame);
  std::ostringstream out;
  describe(out, frame->attrs);
  for (int64_t i = 0; i < frame->args.size; ++i) {
    const auto& buffer = *static_cast<XLA_FFI_Buffer*>(frame->args.args[i]);
    size_t bytes = width_of(buffer.dtype);
    out << "type " << int{buffer.dtype} << " sizes";
    for (int64_t size : std::span(buffer.dims, buffer.rank)) out << ' ' << size, bytes *= size;
    write_bytes(out << " bytes", buffer.data, bytes);
    out << "; ";
  }
  const auto& text = *static_cast<XLA_FFI_Buffer*>(frame->rets.rets[0]);
  std::strncpy(static_cast<char*>(text.data), out.str().c_str(), text.dims[0]);
  return nullptr;
}

// As a handler of a later XLA would, it calls an entry beyond the table that we know.
extern "C" XLA_FFI_Error* FromTheFuture(XLA_FFI_CallFrame* frame) {
  if (frame->extension_start != nullptr) return kNothing(frame);
  return reinterpret_cast<XLA_FFI_Error* (*const*)(void*)>(frame->api + 1)[5](nullptr);
}

extern "C" XLA_FFI_Error* Internal(XLA_FFI_CallFrame* frame) {
  if (frame->extension_start != nullptr) return kNothing(frame);
  return reinterpret_cast<XLA_FFI_Error* (*const*)(void*)>(frame->api->internal_api)[2](nullptr);
}

extern "C" XLA_FFI_Error* OtherMajorVersion(XLA_FFI_CallFrame* frame) {
  XLA_FFI_Error* error = kNothing(frame);
  auto* extension = reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame->extension_start);
  extension->metadata->api_version.major_version = 9;
  return error;
}
