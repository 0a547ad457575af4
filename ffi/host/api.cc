#include "host/api.h"

#include <array>
#include <bit>
#include <cstring>
#include <stdexcept>

namespace xla_ops::host {
namespace {

XLA_FFI_Error* failure(XLA_FFI_Error_Code code, const std::string& message) {
  return new XLA_FFI_Error{code, message};
}

Context& context_of(auto* args) { return *reinterpret_cast<Context*>(args->ctx); }

// XLA has renamed the entry that takes these, and added the code to them.
struct ErrorDetails {
  size_t struct_size;
  void* extension_start;
  XLA_FFI_Error* error;
  const char* message;
  XLA_FFI_Error_Code code;
};

void describe_error(ErrorDetails* args) {
  args->message = args->error->message.c_str();
  if (args->struct_size >= XLA_FFI_STRUCT_SIZE(ErrorDetails, code)) args->code = args->error->code;
}

XLA_FFI_Error* get_stream(XLA_FFI_Stream_Get_Args* args) {
  const std::optional<void*> stream = context_of(args).resources.stream;
  args->stream = stream.value_or(nullptr);
  return stream ? nullptr
                : failure(XLA_FFI_Error_Code_UNIMPLEMENTED, "a call on the CPU has no stream");
}

XLA_FFI_Error* allocate(XLA_FFI_DeviceMemory_Allocate_Args* args) try {
  Context& context = context_of(args);
  if (!context.resources.allocate) {
    return failure(XLA_FFI_Error_Code_UNIMPLEMENTED, "this runtime lends no scratch memory");
  }
  if (!std::has_single_bit(args->alignment)) {
    return failure(XLA_FFI_Error_Code_INVALID_ARGUMENT, "the alignment must be a power of 2");
  }
  size_t space;
  if (__builtin_add_overflow(args->size, args->alignment, &space)) throw std::bad_alloc();
  std::shared_ptr<void> block = context.resources.allocate(space);
  void* start = block.get();
  args->data = std::align(args->alignment, args->size, start, space);
  const std::lock_guard lock(context.scratch_mutex);
  context.scratch.emplace(args->data, std::move(block));
  return nullptr;
} catch (const std::exception& error) {
  return failure(XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, error.what());
}

XLA_FFI_Error* release(XLA_FFI_DeviceMemory_Free_Args* args) {
  Context& context = context_of(args);
  const std::lock_guard lock(context.scratch_mutex);
  if (context.scratch.erase(args->data) > 0) return nullptr;
  return failure(XLA_FFI_Error_Code_INVALID_ARGUMENT, "that is no scratch memory of this call");
}

XLA_FFI_Error* schedule(XLA_FFI_ThreadPool_Schedule_Args* args) {
  if (context_of(args).tasks.schedule(std::bind(args->task, args->data))) return nullptr;
  return failure(XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, "no thread could be started");
}

// The caller deletes the future as soon as it has the outcome, so the promise leaves it first.
XLA_FFI_Error* complete(XLA_FFI_Future* future, XLA_FFI_Error* error) {
  std::promise(std::move(future->promise)).set_value(error);
  return nullptr;
}

XLA_FFI_Error* no_state(auto*) {
  return failure(XLA_FFI_Error_Code_UNIMPLEMENTED, "only XLA keeps state for a handler");
}

XLA_FFI_Error* unserved(void*) {
  return failure(XLA_FFI_Error_Code_UNIMPLEMENTED, "only XLA itself provides that");
}

// These entries have no common way to return an error.
void internal_entry() {
  throw std::runtime_error("the handler uses XLA's internal API, so only XLA can run it");
}

// Newer handlers know entries beyond the end of the table that this was compiled with.
constexpr size_t kSpareEntries = 64;

struct Tables {
  XLA_FFI_Api api{};
  std::array<void*, kSpareEntries> newer, internal;

  Tables() {
    api.struct_size = XLA_FFI_Api_STRUCT_SIZE;
    api.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR,
                       XLA_FFI_API_MINOR};
    internal.fill(reinterpret_cast<void*>(internal_entry));
    api.internal_api = reinterpret_cast<const XLA_FFI_InternalApi*>(internal.data());

    // By position, since these entries' names differ between versions.
    constexpr size_t kFirst = offsetof(XLA_FFI_Api, XLA_FFI_Error_Create);
    std::array<void*, (sizeof(api) - kFirst) / sizeof(void*)> entries;
    newer.fill(reinterpret_cast<void*>(unserved));
    entries.fill(reinterpret_cast<void*>(unserved));
    entries[1] = reinterpret_cast<void*>(describe_error);
    std::memcpy(reinterpret_cast<char*>(&api) + kFirst, entries.data(), sizeof(entries));

    api.XLA_FFI_Error_Create = [](auto* args) { return failure(args->errc, args->message); };
    api.XLA_FFI_Error_Destroy = [](auto* args) { delete args->error; };
    api.XLA_FFI_Stream_Get = get_stream;
    api.XLA_FFI_State_Set = no_state;
    api.XLA_FFI_State_Get = no_state;
    api.XLA_FFI_DeviceMemory_Allocate = allocate;
    api.XLA_FFI_DeviceMemory_Free = release;
    api.XLA_FFI_ThreadPool_Schedule = schedule;
    api.XLA_FFI_ThreadPool_NumThreads = [](auto* args) -> XLA_FFI_Error* {
      *args->num_threads = context_of(args).resources.threads.count();
      return nullptr;
    };
    api.XLA_FFI_Future_Create = [](auto* args) -> XLA_FFI_Error* {
      args->future = new XLA_FFI_Future;
      return nullptr;
    };
    api.XLA_FFI_Future_SetAvailable = [](auto* args) { return complete(args->future, nullptr); };
    api.XLA_FFI_Future_SetError = [](auto* args) { return complete(args->future, args->error); };
    api.XLA_FFI_RunId_Get = [](auto* args) -> XLA_FFI_Error* {
      args->run_id = context_of(args).run_id;
      return nullptr;
    };
    api.XLA_FFI_DeviceOrdinal_Get = [](auto* args) -> XLA_FFI_Error* {
      args->device_ordinal = context_of(args).resources.device_ordinal;
      return nullptr;
    };
  }
};

}  // namespace

const XLA_FFI_Api* api() {
  static const Tables tables;
  return &tables.api;
}

}  // namespace xla_ops::host
