// Reads the part of PTX's syntax that nvcc writes for our kernels. Anything else is an error.
#include <unordered_map>
#include <utility>

#include "statement.h"

namespace ptx {
namespace {

using Text = std::string_view;

class Tokens {
 public:
  explicit Tokens(Text text) : rest_(text) { next(); }

  Text peek() const { return ahead_; }
  bool take(Text token) { return ahead_ == token && (next(), true); }
  void expect(Text token) {
    if (!take(token)) fail("expected " + std::string(token) + " before " + std::string(ahead_));
  }
  int64_t number() { return std::stoll(std::string(next()), nullptr, 0); }
  void skip_past(Text token) {
    while (!take(token)) next();
  }

  Text next() {
    if (ahead_.data() && ahead_.empty()) fail("the text ends too soon");
    while (!rest_.empty() && (std::isspace(rest_[0]) || rest_.starts_with("//")))
      rest_.remove_prefix(rest_[0] == '/' ? std::min(rest_.find('\n'), rest_.size()) : 1);
    size_t length = 0;
    while (length < rest_.size() && is_in_a_word(rest_[length])) ++length;
    const Text token = rest_.substr(0, std::max<size_t>(length, 1));
    rest_.remove_prefix(token.size());
    return std::exchange(ahead_, token);
  }

 private:
  static bool is_in_a_word(char c) { return std::isalnum(c) || std::strchr("_$%.-", c); }

  Text rest_, ahead_;
};

std::vector<Text> split_at_dots(Text word) {
  std::vector<Text> parts;
  for (size_t dot; (dot = word.find('.')) != Text::npos; word.remove_prefix(dot + 1))
    parts.push_back(word.substr(0, dot));
  parts.push_back(word);
  return parts;
}

class KernelReader {
 public:
  KernelReader(Tokens& tokens, Kernel& kernel, Text shared_array)
      : tokens_(tokens), kernel_(kernel) {
    scopes_[0] = {{"%tid.x", kThreadIndex},
                  {"%ntid.x", kBlockSize},
                  {"%ctaid.x", kBlockIndex},
                  {shared_array, constant(0)}};
  }

  void read() {
    tokens_.expect("(");
    while (!tokens_.take(")")) read_parameter(), tokens_.take(",");
    if (tokens_.take(".maxntid")) kernel_.most_threads = tokens_.number();
    tokens_.skip_past("{");
    while (!scopes_.empty()) read_line();
    for (const auto& [place, label] : branches_) kernel_.code[place].target = labels_.at(label);
  }

 private:
  void read_parameter() {
    tokens_.expect(".param");
    const size_t stated = tokens_.take(".align") ? tokens_.number() : 0;
    const size_t width = std::stoi(std::string(tokens_.next().substr(2))) / 8;
    while (tokens_.peek().starts_with(".")) {  // What a pointer points to.
      if (tokens_.next() == ".align") tokens_.next();
    }
    const Text name = tokens_.next();
    size_t bytes = width;
    if (tokens_.take("[")) bytes *= tokens_.number(), tokens_.expect("]");
    const size_t alignment = stated ? stated : width;
    const size_t offset = (parameter_bytes_ + alignment - 1) / alignment * alignment;
    parameter_bytes_ = offset + bytes;
    if (parameter_bytes_ > kernel_.arguments.size()) fail("parameters must fit in 4 KB");
    kernel_.parameters.push_back({offset, bytes});
    scopes_[0][name] = constant(reinterpret_cast<Word>(&kernel_.arguments[offset]));
  }

  void read_line() {
    const Text first = tokens_.next();
    if (first == "{") {
      scopes_.emplace_back();
    } else if (first == "}") {
      scopes_.pop_back();
    } else if (first == ".pragma") {
      tokens_.skip_past(";");
    } else if (first == ".reg") {
      // Those of a family, as in `%r<9>`, get their places when they are first used.
      for (tokens_.next(); !tokens_.take(";"); tokens_.take(",")) {
        const Text name = tokens_.next();
        if (tokens_.take("<"))
          tokens_.skip_past(">");
        else
          scopes_.back()[name] = kernel_.registers++;
      }
    } else if (tokens_.take(":")) {
      labels_[first] = kernel_.code.size();
    } else {
      const Text text(first.data(), std::strcspn(first.data(), ";"));
      try {
        kernel_.code.push_back(read_instruction(first));
      } catch (const std::exception& error) {
        fail(error.what() + (": " + std::string(text)));
      }
      kernel_.code.back().text = text;
    }
  }

  Instruction read_instruction(Text first) {
    const bool is_guarded = first == "@", is_negated = is_guarded && tokens_.take("!");
    const int guard = is_guarded ? register_of(tokens_.next()) : -1;
    const std::vector<Text> words = split_at_dots(is_guarded ? tokens_.next() : first);
    Statement::require(!words[0].empty());
    if (words[0] == "bra") branches_.emplace_back(kernel_.code.size(), tokens_.next());
    std::vector<Operand> operands;
    while (!tokens_.take(";")) operands.push_back(read_operand()), tokens_.take(",");

    Statement statement(words, std::move(operands));
    Instruction& decoded = statement.decoded;
    decoded.guard = guard, decoded.is_guard_negated = is_negated;
    if (words[0] == "bra") {
      decoded.flow = Instruction::Flow::kBranch;
      decoded.is_counted = !statement.take("uni") || is_guarded;
    } else if (words[0] == "ret") {
      decoded.flow = Instruction::Flow::kReturn;
    } else {
      for (auto decode : {decode_access, decode_collective, decode_conversion, decode_arithmetic}) {
        if (!decoded.run) decoded.run = decode(statement);
      }
      Statement::require(bool(decoded.run));
    }
    Statement::require(statement.is_understood());
    return std::move(decoded);
  }

  Operand read_operand() {
    Operand operand;
    const auto add = [&] { operand.registers.push_back(register_of(tokens_.next())); };
    if (tokens_.take("{")) {
      while (!tokens_.take("}")) add(), tokens_.take(",");
    } else if (tokens_.take("[")) {
      add();
      if (tokens_.take("+")) operand.offset = tokens_.number();
      tokens_.expect("]");
    } else {
      do add();
      while (tokens_.take("|"));
    }
    return operand;
  }

  int register_of(Text name) {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    }
    if (name.starts_with("0f") || name.starts_with("0F") || name.starts_with("0d"))
      return constant(std::stoull(std::string(name.substr(2)), nullptr, 16));
    if (std::isdigit(name[0]) || name[0] == '-')
      return constant(std::stoull(std::string(name), nullptr, 0));
    // A family's names end in a number, and those of special registers do not.
    if (name != "_" && !(name[0] == '%' && std::isdigit(name.back()))) fail("an unknown operand");
    return scopes_[0][name] = kernel_.registers++;
  }

  int constant(Word value) {
    const auto [found, is_new] = constants_.emplace(value, kernel_.registers);
    if (is_new) kernel_.constants.emplace_back(kernel_.registers++, value);
    return found->second;
  }

  Tokens& tokens_;
  Kernel& kernel_;
  size_t parameter_bytes_ = 0;
  std::vector<std::unordered_map<Text, int>> scopes_{1};
  std::unordered_map<Word, int> constants_;
  std::unordered_map<Text, int> labels_;
  std::vector<std::pair<size_t, Text>> branches_;
};

}  // namespace

void read_module(Text text, std::map<std::string, Kernel>& kernels) {
  Tokens tokens(text);
  Text shared_array;
  while (!tokens.peek().empty()) {
    const Text directive = tokens.next();
    if (directive == ".version" || directive == ".target" || directive == ".address_size") {
      tokens.next();
    } else if (directive == ".extern" && tokens.take(".shared")) {
      while (tokens.peek() != "[") shared_array = tokens.next();
      tokens.skip_past(";");
    } else if (directive == ".entry") {
      const std::string name(tokens.next());
      Kernel& kernel = kernels[name] = {name};
      KernelReader(tokens, kernel, shared_array).read();
    } else if (directive != ".visible" && directive != ".weak") {
      fail("an unknown directive: " + std::string(directive));
    }
  }
}

}  // namespace ptx
