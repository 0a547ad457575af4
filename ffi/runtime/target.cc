// The only file of the handlers that sees XLA's C++ binding.
#include "runtime/target.h"

#include "runtime/memory.h"
#include "xla/ffi/api/ffi.h"

namespace xla_ops {
namespace {

namespace ffi = xla::ffi;

DType dtype_of(ffi::DataType type) {
  switch (type) {
    case ffi::PRED:
      return DType::kBool;
    case ffi::S8:
      return DType::kS8;
    case ffi::S16:
      return DType::kS16;
    case ffi::S32:
      return DType::kS32;
    case ffi::S64:
      return DType::kS64;
    case ffi::U8:
      return DType::kU8;
    case ffi::U16:
      return DType::kU16;
    case ffi::U32:
      return DType::kU32;
    case ffi::U64:
      return DType::kU64;
    case ffi::F16:
      return DType::kF16;
    case ffi::BF16:
      return DType::kBF16;
    case ffi::F32:
      return DType::kF32;
    case ffi::F64:
      return DType::kF64;
    default:
      throw std::invalid_argument("a buffer has a type that no operator takes");
  }
}

Array array_of(ffi::AnyBuffer buffer) {
  const auto dims = buffer.dimensions();
  return {buffer.untyped_data(), dtype_of(buffer.element_type()), Shape(dims.begin(), dims.size())};
}

// XLA's headers catch nothing, and an exception that leaves a handler ends the process.
template <typename Run>
ffi::Error guarded(const char* name, ffi::RemainingArgs operands, ffi::RemainingRets results,
                   const ffi::Dictionary& attributes, const Run& run) {
  const auto error = [name](ffi::ErrorCode code, const char* reason) {
    return ffi::Error(code, std::string(name) + ": " + reason);
  };
  try {
    Call call{.attributes = &attributes};
    call.operands.reserve(operands.size());
    call.results.reserve(results.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      call.operands.push_back(array_of(operands.get<ffi::AnyBuffer>(i).value()));
    }
    for (size_t i = 0; i < results.size(); ++i) {
      call.results.push_back(array_of(*results.get<ffi::AnyBuffer>(i).value()));
    }
    const IeeeMode mode;
    run(call);
    return ffi::Error::Success();
  } catch (const std::invalid_argument& failure) {
    return error(ffi::ErrorCode::kInvalidArgument, failure.what());
  } catch (const std::bad_alloc&) {
    return error(ffi::ErrorCode::kResourceExhausted, "out of memory");
  } catch (const std::exception& failure) {
    return error(ffi::ErrorCode::kInternal, failure.what());
  }
}

}  // namespace

template <typename T>
std::optional<T> Call::optional_attribute(std::string_view name) const {
  if (!attributes->contains(name)) return std::nullopt;
  constexpr bool is_array = std::is_same_v<T, std::span<const double>>;
  const auto value =
      attributes->get<std::conditional_t<is_array, ffi::Span<const double>, T>>(name);
  require(value.has_value(), "the attribute ", name, " has the wrong type");
  if constexpr (is_array)
    return T(value->begin(), value->size());
  else
    return *value;
}

template std::optional<bool> Call::optional_attribute(std::string_view) const;
template std::optional<int64_t> Call::optional_attribute(std::string_view) const;
template std::optional<double> Call::optional_attribute(std::string_view) const;
template std::optional<std::span<const double>> Call::optional_attribute(std::string_view) const;

std::vector<Target>& targets() {
  static std::vector<Target> all;
  return all;
}

namespace detail {

const ffi::Ffi* bind(const char* name, void (*run)(const Call&, const Threads&)) {
  const auto handle = [=](ffi::ThreadPool pool, ffi::RemainingArgs operands,
                          ffi::RemainingRets results, ffi::Dictionary attributes) {
    return guarded(name, operands, results, attributes, [&](const Call& call) {
      for (const Array& result : call.results) {
        advise_huge_pages(result.data, result.shape.elements() * bytes_of(result.dtype));
      }
      if (const Threads* threads = CallerThreads::current()) return run(call, *threads);
      const Threads::Spread spread = [&](int workers, const std::function<void()>& work) {
        for (int i = 1; i < workers; ++i) pool.Schedule(std::function<void()>(work));
        work();
      };
      run(call, Threads(pool.num_threads(), &spread));
    });
  };
  return ffi::Ffi::Bind()
      .Ctx<ffi::ThreadPool>()
      .RemainingArgs()
      .RemainingRets()
      .Attrs()
      .To(handle)
      .release();
}

const ffi::Ffi* bind(const char* name, void (*run)(const Call&, Stream)) {
  const auto handle = [=](void* stream, int32_t device, ffi::RemainingArgs operands,
                          ffi::RemainingRets results, ffi::Dictionary attributes) {
    return guarded(name, operands, results, attributes,
                   [&](const Call& call) { run(call, Stream{stream, device}); });
  };
  return ffi::Ffi::Bind()
      .Ctx<ffi::PlatformStream<void*>>()
      .Ctx<ffi::DeviceOrdinal>()
      .RemainingArgs()
      .RemainingRets()
      .Attrs()
      .To(handle, {ffi::Traits::kCmdBufferCompatible})
      .release();
}

XLA_FFI_Error* invoke(const ffi::Ffi* bound, XLA_FFI_CallFrame* frame) {
  return bound->Call(frame);
}

}  // namespace detail
}  // namespace xla_ops
