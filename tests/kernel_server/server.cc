// Runs calls that arrive on standard input, for builds that cannot share a process with the
// frameworks: the CPU kernels or the CUDA emulator, under a sanitizer or for another processor.
// Each buffer is an allocation of its exact size. process.py has the other end.
#include <cstdlib>
#include <deque>
#include <iostream>
#include <memory>
#include <string>
#include <thread>

#include "host/call_frame.h"
#include "runtime/target.h"
#ifndef XLA_OPS_WITH_CPU
#include "handlers.h"
#endif

namespace {

using namespace xla_ops;

template <typename T>
T next() {
  T value{};
  std::cin >> value;
  return value;
}

double next_double() { return std::strtod(next<std::string>().c_str(), nullptr); }

struct Buffer {
  std::vector<int64_t> shape;
  std::unique_ptr<char[]> storage;
  char* data;
  int64_t bytes;
  XLA_FFI_DataType type;

  explicit Buffer(bool has_contents) {
    type = static_cast<XLA_FFI_DataType>(next<int>());
    bytes = next<int64_t>();
    shape.resize(next<int>());
    for (int64_t& size : shape) size = next<int64_t>();
    const int misalignment = next<int>();
    storage.reset(new char[misalignment + bytes]);
    data = storage.get() + misalignment;
    std::cin.ignore();
    if (has_contents) std::cin.read(data, bytes);
  }

  XLA_FFI_Buffer view() { return host::buffer(type, data, shape); }
};

host::Attributes::Value next_value() {
  using host::Attributes;
  const std::string kind = next<std::string>();
  if (kind == "bool") return Attributes::scalar(XLA_FFI_DataType_PRED, next<bool>());
  if (kind == "int") return Attributes::scalar(XLA_FFI_DataType_S64, next<int64_t>());
  if (kind == "float") return Attributes::scalar(XLA_FFI_DataType_F64, next_double());
  std::vector<double> values(next<size_t>());
  for (double& value : values) value = next_double();
  return Attributes::array<double>(XLA_FFI_DataType_F64, values);
}

// `variant` is the instruction set, or what the emulator's set_variant takes.
Handler* handler_of(const std::string& target, const std::string& variant) {
  size_t index = 0;
  while (target != targets().at(index).name) ++index;
#ifdef XLA_OPS_WITH_CPU
  select_isa(variant);
  return targets()[index].cpu;
#else
  set_variant(variant.c_str());
  return emulated_handler(index);
#endif
}

const Threads::Spread on_new_threads = [](int workers, const std::function<void()>& work) {
  std::vector<std::jthread> others;
  for (int i = 1; i < workers; ++i) others.emplace_back(work);
  work();
};

void serve(const std::string& target) {
  Handler* handler = handler_of(target, next<std::string>());
  const Threads threads(next<int>(), &on_new_threads);
  host::Attributes::Map attributes;
  for (size_t left = next<size_t>(); left > 0; --left) {
    const std::string name = next<std::string>();
    attributes.emplace(name, next_value());
  }
  std::deque<Buffer> operands, results;
  std::vector<XLA_FFI_Buffer> inputs(next<size_t>()), outputs(next<size_t>());
  for (auto& input : inputs) input = operands.emplace_back(true).view();
  for (auto& output : outputs) output = results.emplace_back(false).view();

  try {
    host::call(handler, inputs, outputs, host::Attributes(std::move(attributes)), {threads});
    std::cout << "done\n";
    for (const Buffer& result : results) std::cout.write(result.data, result.bytes);
  } catch (const std::invalid_argument& failure) {
    std::cout << "refused " << failure.what() << '\n';
  } catch (const std::exception& failure) {
    std::cout << "failed " << failure.what() << '\n';
  }
  std::cout.flush();
}

}  // namespace

int main() {
  for (std::string target; std::cin >> target;) serve(target);
}
