#include "adapters/node.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <numeric>

#include "adapters/handlers.h"
#include "host/call_frame.h"
#include "host/data_types.h"

namespace xla_ops::adapters {
namespace {

using host::Attributes;
using host::DataType;

void understand(bool condition, std::string_view part) {
  require(condition, "a node of xla-ops is damaged, or is from a later release than this library: ",
          "it has '", part, "'");
}

std::vector<std::string_view> split(std::string_view text, char mark) {
  std::vector<std::string_view> parts;
  for (size_t start = 0, end; start < text.size(); start = end + 1) {
    end = std::min(text.find(mark, start), text.size());
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

int64_t number_in(std::string_view text, int base = 10) {
  int64_t number = -1;
  const char* end = text.data() + text.size();
  understand(std::from_chars(text.data(), end, number, base).ptr == end && number >= 0, text);
  return number;
}

// "kind key=value key=value". Reading a field takes it, so that an unknown one shows.
class Entry {
 public:
  explicit Entry(std::string_view text) : text_(text), fields_(split(text, ' ')) {
    check(!fields_.empty());
    kind = fields_.front();
    fields_.erase(fields_.begin());
  }

  void check(bool condition) const { understand(condition, text_); }
  void finish() const { check(fields_.empty()); }

  std::string_view text(std::string key, std::string_view otherwise = {}) {
    key += '=';
    const auto field = std::ranges::find_if(fields_, [&](auto x) { return x.starts_with(key); });
    if (field == fields_.end()) return otherwise;
    const std::string_view value = field->substr(key.size());
    fields_.erase(field);
    return value;
  }

  const DataType& type(const char* key, std::string_view otherwise = {}) {
    const auto found =
        std::ranges::find(host::kDataTypes, text(key, otherwise), &DataType::numpy_name);
    check(found != std::end(host::kDataTypes));
    return *found;
  }

  Sizes numbers(const char* key) {
    Sizes found;
    for (auto part : split(text(key), ',')) found.push_back(part == "?" ? -1 : number_in(part));
    return found;
  }

  std::vector<std::byte> bytes(const char* key) {
    const std::string_view digits = text(key);
    check(digits.size() % 2 == 0);
    std::vector<std::byte> found(digits.size() / 2);
    for (size_t i = 0; i < found.size(); ++i) {
      found[i] = static_cast<std::byte>(number_in(digits.substr(2 * i, 2), 16));
    }
    return found;
  }

  std::string_view kind;

 private:
  std::string_view text_;
  std::vector<std::string_view> fields_;
};

Attributes::Value attribute_in(Entry& entry) {
  std::vector<std::byte> bytes = entry.bytes("bytes");
  if (entry.kind == "string")
    return std::string(reinterpret_cast<char*>(bytes.data()), bytes.size());
  const DataType& type = entry.type("type");
  const size_t count = 8 * bytes.size() / type.bits;
  entry.check(count * type.bits == 8 * bytes.size());
  if (entry.kind == "array") return Attributes::Array{type.in_xla, count, std::move(bytes)};
  entry.check(entry.kind == "scalar" && count == 1);
  return Attributes::Scalar{type.in_xla, std::move(bytes)};
}

// How the handler sees an operand or a result.
struct View {
  const DataType* type;
  // Its axes from major to minor, if they are not in their usual order.
  Sizes order;
  // Of a result: the operand that it starts as, or nothing.
  Sizes alias;

  View(Entry& entry, const DataType& held)
      : type(&entry.type("as", held.numpy_name)),
        order(entry.numbers("order")),
        alias(entry.numbers("alias")) {
    Sizes axes(order.size());
    std::iota(axes.begin(), axes.end(), 0);
    entry.check(type->bits == held.bits && std::ranges::is_permutation(order, axes));
  }
};

size_t bytes_in(const Sizes& sizes, const View& view) {
  int64_t bytes = view.type->bits / 8;
  for (int64_t size : sizes) {
    require(size >= 0 && !__builtin_mul_overflow(bytes, size, &bytes),
            "a node of xla-ops cannot have a result of shape ", Shape(sizes));
  }
  return bytes;
}

std::shared_ptr<void> allocate_on_cpu(size_t bytes) {
  return {::operator new(bytes), [](void* data) { ::operator delete(data); }};
}

}  // namespace

struct Node::Parts {
  std::string target, platform = "cpu";
  Handler* handler;
  bool is_foreign = false;
  std::vector<Port> operands, results;
  // The operands' and then the results'.
  std::vector<View> views;
  size_t computed_sizes = 0;
  std::optional<Attributes> attributes;
};

Node::Node(std::string_view target, std::string_view description) {
  auto parts = std::make_unique<Parts>();
  parts->target = target;
  Attributes::Map attributes;
  Origin origin;
  for (std::string_view text : split(description, ';')) {
    Entry entry(text);
    if (entry.kind == "operand" || entry.kind == "result") {
      const bool is_result = entry.kind == "result";
      const DataType& type = entry.type("type");
      const Port port{type.numpy_name, is_result ? entry.numbers("shape") : Sizes{}};
      const View& view = parts->views.emplace_back(entry, type);
      entry.check(is_result || (parts->results.empty() && view.alias.empty()));
      for (int64_t place : view.alias)
        entry.check(0 <= place && place < std::ssize(parts->operands));
      parts->computed_sizes += std::ranges::count(port.sizes, -1);
      (is_result ? parts->results : parts->operands).push_back(port);
    } else if (entry.kind == "platform") {
      parts->platform = entry.text("name");
      entry.check(parts->platform == "cuda");
    } else if (entry.kind == "foreign") {
      parts->is_foreign = true;
      origin.space = entry.text("namespace");
      origin.library = entry.text("library");
      origin.symbol = entry.text("symbol");
    } else {
      const std::string name(entry.text("name"));
      attributes.emplace(name, attribute_in(entry));
    }
    entry.finish();
  }
  understand(!parts->operands.empty() && !parts->results.empty(), description);
  parts->attributes.emplace(std::move(attributes));
  parts->handler = parts->is_foreign ? foreign_handler(parts->target, parts->platform, origin)
                                     : own_handler(parts->target, parts->platform);
  host::traits_of(parts->handler);
  parts_ = std::move(parts);
}

Node::~Node() = default;

const std::vector<Node::Port>& Node::operands() const { return parts_->operands; }
const std::vector<Node::Port>& Node::results() const { return parts_->results; }
bool Node::has_computed_sizes() const { return parts_->computed_sizes > 0; }

void Node::check_counts(size_t inputs, size_t outputs) const {
  const size_t wanted = operands().size() + has_computed_sizes();
  require(inputs == wanted && outputs == results().size(), parts_->target, ": the node must have ",
          wanted, " inputs and ", results().size(), " outputs, got ", inputs, " and ", outputs);
}

std::vector<Sizes> Node::result_sizes(std::span<const int64_t> computed) const {
  require(computed.size() == parts_->computed_sizes, parts_->target, ": the node needs ",
          parts_->computed_sizes, " sizes, got ", computed.size());
  std::vector<Sizes> all;
  auto next = computed.begin();
  for (const Port& result : results()) {
    const View& view = parts_->views[operands().size() + all.size()];
    for (int64_t& size : all.emplace_back(result.sizes)) size = size < 0 ? *next++ : size;
    bytes_in(all.back(), view);
  }
  return all;
}

void Node::run(std::span<const Tensor> operands, std::span<const Tensor> results,
               const Runtime& runtime) const {
  const Parts& parts = *parts_;
  const std::string& target = parts.target;
  require(operands.size() == parts.operands.size() && results.size() == parts.results.size(),
          target, ": the node must have ", parts.operands.size(), " operands, got ",
          operands.size());
  require(runtime.is_cuda == (parts.platform == "cuda"), target, ": the model was exported for ",
          parts.platform, ", and its tensors are elsewhere");

  host::Resources resources{.threads = {runtime.threads, &runtime.spread},
                            .device_ordinal = runtime.device,
                            .allocate = runtime.is_cuda ? runtime.allocate : allocate_on_cpu};
  if (runtime.is_cuda) resources.stream = runtime.stream;
  const auto copy = [&](void* to, void* from, size_t bytes) {
    if (bytes == 0 || to == from) return;
    runtime.is_cuda ? runtime.copy(to, from, bytes) : void(std::memcpy(to, from, bytes));
  };

  const size_t count = operands.size();
  std::vector<XLA_FFI_Buffer> buffers;
  std::vector<Sizes> sizes(parts.views.size());
  std::vector<std::shared_ptr<void>> aligned;
  buffers.reserve(parts.views.size());
  for (size_t i = 0; i < parts.views.size(); ++i) {
    const View& view = parts.views[i];
    const Tensor& tensor = i < count ? operands[i] : results[i - count];
    const Port& port = i < count ? parts.operands[i] : parts.results[i - count];
    require(tensor.type == port.type, target, ": the node was exported for ", port.type, ", got ",
            tensor.type);
    require(view.order.empty() || view.order.size() == tensor.sizes.size(), target,
            ": a layout must have its tensor's rank");
    sizes[i] = tensor.sizes;
    for (size_t at = 0; at < view.order.size(); ++at) sizes[i][view.order[at]] = tensor.sizes[at];

    void* data = tensor.data;
    const size_t bytes = bytes_in(tensor.sizes, view);
    const size_t alignment = parts.is_foreign ? host::kAlignment : view.type->bits / 8;
    if (reinterpret_cast<uintptr_t>(data) % alignment != 0) {
      data = aligned.emplace_back(resources.allocate(bytes)).get();
      if (i < count) copy(data, tensor.data, bytes);
    }
    for (int64_t place : view.alias) {
      require(operands[place].sizes == tensor.sizes && operands[place].type == tensor.type, target,
              ": aliases must agree in shape and type");
      copy(data, std::exchange(buffers[place].data, data), bytes);
    }
    buffers.push_back(host::buffer(view.type->in_xla, data, sizes[i]));
  }

  const std::span all(buffers);
  host::call(parts.handler, all.first(count), all.subspan(count), *parts.attributes, resources);
  for (size_t i = count; i < buffers.size(); ++i) {
    copy(results[i - count].data, buffers[i].data, bytes_in(sizes[i], parts.views[i]));
  }
}

bool is_first_to_define_node() {
  static std::atomic_flag is_defined;
  return !is_defined.test_and_set();
}

}  // namespace xla_ops::adapters
