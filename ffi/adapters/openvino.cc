// The generic node as an extension of OpenVINO, for ONNX files and for its own format.
#include <openvino/core/extension.hpp>
#include <openvino/core/op_extension.hpp>
#include <openvino/core/parallel.hpp>
#include <openvino/frontend/onnx/extension/op.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/convert.hpp>

#include "node.h"

namespace xla_ops::adapters {
namespace {

namespace element = ov::element;

element::Type type_named(std::string_view name) {
  static const std::map<std::string_view, element::Type> types = {
      {"float32", element::f32},   {"float64", element::f64}, {"float16", element::f16},
      {"bfloat16", element::bf16}, {"int64", element::i64},   {"int32", element::i32},
      {"int16", element::i16},     {"int8", element::i8},     {"uint64", element::u64},
      {"uint32", element::u32},    {"uint16", element::u16},  {"uint8", element::u8},
      {"bool", element::boolean}};
  OPENVINO_ASSERT(types.contains(name), "OpenVINO has no tensors of ", name);
  return types.at(name);
}

// The CPU plugin changes the type of every other node to one that it computes in. So the node takes
// any type, and gives one that the plugin keeps.
element::Type kept_type(element::Type type) {
  if (type.is_real()) return element::f32;
  return type.size() > 1 ? element::i32 : type == element::boolean ? element::u8 : type;
}

void convert(const ov::Tensor& from, const ov::Tensor& to) {
  if (from.get_size() == 0) return;
  ov::op::v0::Convert conversion;
  conversion.set_destination_type(to.get_element_type());
  ov::TensorVector outputs{to};
  OPENVINO_ASSERT(conversion.evaluate(outputs, {from}), "cannot convert ", from.get_element_type(),
                  " to ", to.get_element_type());
}

// The tensor itself if it has the type, and otherwise a new one.
ov::Tensor in_type(const ov::Tensor& tensor, element::Type type) {
  return tensor.get_element_type() == type ? tensor : ov::Tensor(type, tensor.get_shape());
}

ov::Tensor converted(const ov::Tensor& tensor, element::Type type) {
  const ov::Tensor result = in_type(tensor, type);
  if (tensor.get_element_type() != type) convert(tensor, result);
  return result;
}

Tensor tensor_of(const ov::Tensor& tensor, std::string_view type) {
  const ov::Shape& shape = tensor.get_shape();
  return {type, const_cast<void*>(tensor.data()), {shape.begin(), shape.end()}};
}

class Call : public ov::op::Op {
 public:
  OPENVINO_OP("XlaOpsCall", "needs.xla_ops.runtime_library");

  Call() = default;
  Call(const ov::OutputVector& inputs, std::string target, std::string description,
       std::shared_ptr<const adapters::Node> node = nullptr)
      : Op(inputs), target_(std::move(target)), description_(std::move(description)), node_(node) {
    constructor_validate_and_infer_types();
  }

  const adapters::Node& generic() const { return *node_; }

  bool visit_attributes(ov::AttributeVisitor& visitor) override {
    visitor.on_attribute("target", target_);
    visitor.on_attribute("description", description_);
    return true;
  }

  std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector& inputs) const override {
    return std::make_shared<Call>(inputs, target_, description_, node_);
  }

  void validate_and_infer_types() override {
    if (!node_) node_ = std::make_shared<adapters::Node>(target_, description_);
    const auto& results = node_->results();
    node_->check_counts(get_input_size(), results.size());
    // While the model runs, the plugin asks a clone whose inputs are constants.
    const auto computed =
        ov::as_type_ptr<ov::op::v0::Constant>(get_input_node_shared_ptr(get_input_size() - 1));
    std::vector<Sizes> known;
    if (computed && node_->has_computed_sizes()) {
      known = node_->result_sizes(computed->cast_vector<int64_t>());
    }
    for (size_t i = 0; i < results.size(); ++i) {
      set_output_type(i, kept_type(type_named(results[i].type)),
                      ov::PartialShape(known.empty() ? results[i].sizes : known[i]));
    }
  }

  bool has_evaluate() const override { return true; }

  bool evaluate(ov::TensorVector& outputs, const ov::TensorVector& inputs) const override {
    ov::TensorVector given, made;
    std::vector<Tensor> operands, results;
    for (const auto& port : node_->operands()) {
      given.push_back(converted(inputs[given.size()], type_named(port.type)));
      operands.push_back(tensor_of(given.back(), port.type));
    }
    std::span<const int64_t> computed;
    if (node_->has_computed_sizes()) {
      const ov::Tensor& last = given.emplace_back(converted(inputs.back(), element::i64));
      computed = {static_cast<const int64_t*>(last.data()), last.get_size()};
    }
    for (const Sizes& sizes : node_->result_sizes(computed)) {
      const std::string_view type = node_->results()[made.size()].type;
      ov::Tensor& output = outputs[made.size()];
      if (const ov::Shape shape(sizes.begin(), sizes.end()); output.get_shape() != shape) {
        output.set_shape(shape);
      }
      results.push_back(tensor_of(made.emplace_back(in_type(output, type_named(type))), type));
    }
    const auto spread = [](int workers, const std::function<void()>& work) {
      ov::parallel_nt(workers, [&](int, int) { work(); });
    };
    node_->run(operands, results, {.threads = parallel_get_max_threads(), .spread = spread});
    for (size_t i = 0; i < made.size(); ++i) {
      if (made[i].get_element_type() != outputs[i].get_element_type()) convert(made[i], outputs[i]);
    }
    return true;
  }

 private:
  std::string target_, description_;
  std::shared_ptr<const adapters::Node> node_;
};

ov::OutputVector from_onnx(const ov::frontend::NodeContext& context) {
  ov::OutputVector inputs;
  for (size_t i = 0; i < context.get_input_size(); ++i) inputs.push_back(context.get_input(i));
  const auto call = std::make_shared<Call>(inputs, context.get_attribute<std::string>("target"),
                                           context.get_attribute<std::string>("description"));
  ov::OutputVector outputs = call->outputs();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const element::Type type = type_named(call->generic().results()[i].type);
    if (type != kept_type(type))
      outputs[i] = std::make_shared<ov::op::v0::Convert>(outputs[i], type);
  }
  return outputs;
}

}  // namespace
}  // namespace xla_ops::adapters

OPENVINO_CREATE_EXTENSIONS(std::vector<ov::Extension::Ptr>({
    std::make_shared<ov::OpExtension<xla_ops::adapters::Call>>(),
    std::make_shared<ov::frontend::onnx::ConversionExtension>(
        xla_ops::adapters::kType, xla_ops::adapters::kDomain, xla_ops::adapters::from_onnx),
}));
