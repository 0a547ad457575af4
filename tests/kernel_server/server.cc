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
  dlpack::Tensor tensor{.device_type = dlpack::kCpu, .lanes = 1};

  explicit Buffer(bool has_contents) {
    tensor.code = static_cast<dlpack::TypeCode>(next<int>());
    tensor.bits = next<int>();
    shape.resize(tensor.rank = next<int>());
    for (int64_t& size : shape) size = next<int64_t>();
    bytes = Shape(shape).elements() * tensor.bits / 8;
    const int misalignment = next<int>();
    storage.reset(new char[misalignment + bytes]);
    tensor.data = data = storage.get() + misalignment;
    tensor.shape = shape.data();
    std::cin.ignore();
    if (has_contents) std::cin.read(data, bytes);
  }
};

decltype(host::Attribute::value) next_value() {
  const std::string kind = next<std::string>();
  if (kind == "bool") return next<bool>();
  if (kind == "int") return next<int64_t>();
  if (kind == "float") return next_double();
  std::vector<double> values(next<size_t>());
  for (double& value : values) value = next_double();
  return values;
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
  std::vector<std::string> names(next<size_t>());
  std::vector<host::Attribute> attributes;
  for (std::string& name : names) attributes.push_back({name = next<std::string>(), next_value()});
  std::deque<Buffer> operands, results;
  std::vector<const dlpack::Tensor*> inputs(next<size_t>()), outputs(next<size_t>());
  for (auto& input : inputs) input = &operands.emplace_back(true).tensor;
  for (auto& output : outputs) output = &results.emplace_back(false).tensor;

  try {
    host::CallFrame(inputs, outputs, attributes).run(handler, nullptr, threads);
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
