#include "gate/init/starter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <optional>

#include "gate/config/config.hpp"
#include "gate/config/text.hpp"
#include "gate/support/errors.hpp"

namespace kg::init {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr const char* kDefaults = R"(
skip_unchanged: true        # time only what a change can reach

# These are the defaults. Each can also be set for one kernel.
device: cpu                 # or cuda
runtimes: [eager]           # also torch_compile, aot_inductor, cuda_graphs
dtypes: [float32]
noise_band: 2%
max_memory_increase: 10%
)";

bool is_one_of(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, lowered(name)) != names.end();
}

/// As a YAML scalar.
std::string scalar(const std::string& text) {
  const bool is_plain = std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_./").find(static_cast<char>(c)) != std::string_view::npos;
  });
  if (is_plain && !is_one_of(text, {"null"})) return text;
  YAML::Emitter out;
  out << YAML::SingleQuoted << text;
  return out.c_str();
}

const Definition* named(const std::vector<Definition>& definitions, const std::string& name) {
  const auto found = std::ranges::find(definitions, name, &Definition::name);
  return found == definitions.end() ? nullptr : &*found;
}

const Definition& chosen(const fs::path& file, const std::vector<Definition>& definitions,
                         const std::string& entry) {
  Names choices;
  for (const Definition& callable : definitions) {
    if (!callable.name.starts_with('_') && !callable.parameters.empty())
      choices.push_back(callable.name);
  }
  const Names wanted =
      entry.empty() ? Names{"run", file.stem().string(), choices.size() == 1 ? choices[0] : ""}
                    : Names{entry};
  for (const std::string& name : wanted) {
    const Definition* found = named(definitions, name);
    if (found == nullptr) continue;
    if (!found->parameters.empty()) return *found;
    throw UsageError(
        fmt::format("{}() has no parameter without a default, so its inputs are unknown; name "
                    "another with --entry, or write the config by hand",
                    name));
  }
  const std::string where = config::in_quotes(file.string());
  if (choices.empty()) {
    throw UsageError(where +
                     " defines no function or module that takes inputs; name the file that does");
  }
  throw UsageError(entry.empty()
                       ? fmt::format("say with --entry which is the kernel in {}: {}", where,
                                     fmt::join(choices, ", "))
                       : fmt::format("{} does not define {}{}", where, config::in_quotes(entry),
                                     config::suggestion(entry, choices)));
}

/// A file in a package is imported by name, so that its relative imports work.
std::string location(const fs::path& root, const fs::path& file, const std::string& entry) {
  std::string module = file.stem() == "__init__" ? "" : "." + file.stem().string();
  fs::path folder = file.parent_path();
  bool is_importable = config::is_identifier(file.stem().string());
  for (; !folder.empty() && fs::exists(root / folder / "__init__.py");
       folder = folder.parent_path()) {
    module.insert(0, "." + folder.filename().string());
    is_importable = is_importable && config::is_identifier(folder.filename().string());
  }
  if (folder == file.parent_path() || !is_importable) {
    return fmt::format("    file: {}\n", scalar(file.string())) +
           (entry == "run" ? "" : fmt::format("    entry: {}\n", entry));
  }
  const bool is_on_path = folder.empty() || folder == "src";
  return fmt::format("    entry: {}:{}\n", module.substr(1), entry) +
         (is_on_path ? "" : fmt::format("    python_path: [{}]\n", scalar(folder.string())));
}

/// Guesses each input from its name, its annotation and how the code unpacks its shape.
class Guesser {
 public:
  explicit Guesser(const Definition& callable) {
    const auto& parameters = callable.parameters;
    if (is_one_of(parameters.front().name, {"q", "query"}))
      usual_ = {"batch", "heads", "seq", "dim"};
    const auto known =
        std::ranges::find_if(parameters, [](const auto& p) { return !p.shape.empty(); });
    if (known == parameters.end()) return;
    if (known->shape.size() > 1) batch_alias_ = known->shape.front();
    usual_ = unpacked(*known);
  }

  std::string input(const Parameter& parameter) {
    if (!parameter.shape.empty()) return shape(unpacked(parameter));
    if (const auto value = plain_value(parameter)) return fmt::format("{{value: {}}}", *value);
    if (is_one_of(parameter.name, {"weight", "bias", "gamma", "beta"}))
      return shape({usual_.back()});
    if (is_one_of(parameter.name,
                  {"label", "labels", "target", "targets", "ids", "index", "indices"})) {
      shape(usual_);
      return fmt::format("{{shape: {}, dtype: int64, range: [0, {}]}}",
                         shape({usual_.begin(), usual_.end() - 1}), usual_.back());
    }
    if (is_one_of(parameter.name, {"mask"}))
      return fmt::format("{{shape: {}, dtype: bool}}", shape(usual_));
    return shape(usual_);
  }

  std::string init_argument(const Parameter& parameter) {
    if (parameter.name.find("heads") != std::string::npos) return "4";
    const bool is_size = parameter.annotation == "int" || is_one_of(parameter.name, {"dim"});
    if (auto value = is_size ? std::nullopt : plain_value(parameter)) return *std::move(value);
    shape({usual_.back()});
    return usual_.back();
  }

  /// Equal, so that guesses about which sizes must agree do not matter at first.
  [[nodiscard]] std::string dims() const {
    Names entries;
    for (const std::string& name : dims_)
      entries.push_back(name + (name == "heads" ? ": 8" : ": 64"));
    return fmt::format("{{{}}}", fmt::join(entries, ", "));
  }

 private:
  static std::optional<std::string> plain_value(const Parameter& parameter) {
    const std::string& type = parameter.annotation;
    if (type.find("Tensor") != std::string::npos) return std::nullopt;
    if (lowered(type).find("ndarray") != std::string::npos) return std::nullopt;
    if (is_one_of(parameter.name, {"eps", "epsilon"})) return "1.0e-5";
    if (is_one_of(parameter.name, {"dim", "axis"})) return "-1";
    if (type == "bool" || is_one_of(parameter.name, {"causal", "is_causal"})) return "false";
    if (type == "float" || is_one_of(parameter.name, {"scale", "alpha"})) return "0.5";
    if (type == "int") return "2";
    if (type == "str") return "''";
    return std::nullopt;
  }

  [[nodiscard]] Names unpacked(const Parameter& parameter) const {
    Names names = parameter.shape;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i] == batch_alias_ && (i == 0 || names[i] != "_")) {
        names[i] = "batch";
      } else if (names[i] == "_" || !config::is_identifier(names[i])) {
        names[i] = fmt::format("size{}", i);
      }
    }
    return names;
  }

  /// Also notes the sizes as used.
  std::string shape(const Names& names) {
    for (const std::string& name : names) {
      if (name != "batch" && std::ranges::count(dims_, name) == 0) dims_.push_back(name);
    }
    return fmt::format("[{}]", fmt::join(names, ", "));
  }

  Names usual_{"batch", "rows", "width"};
  std::string batch_alias_;
  Names dims_;
};

std::string description(const Definition& callable) {
  Guesser guesser(callable);
  std::string text = "    inputs:\n";
  for (const Parameter& parameter : callable.parameters) {
    text += fmt::format("      {}: {}\n", parameter.name, guesser.input(parameter));
  }
  if (callable.is_module) {
    Names arguments;
    for (const Parameter& parameter : callable.init_parameters) {
      arguments.push_back(parameter.name + ": " + guesser.init_argument(parameter));
    }
    text += fmt::format("    init: {{{}}}\n", fmt::join(arguments, ", "));
  }
  return fmt::format(
      "    # These sizes and shapes are guesses: put in the ones you run in production.\n"
      "    dims: {}\n{}    batch_sizes: [1, 8, 32]\n",
      guesser.dims(), text);
}

}  // namespace

std::string starter_config(const fs::path& root, const fs::path& file,
                           const std::vector<Definition>& definitions, const std::string& entry) {
  const bool is_kernelbench =
      entry.empty() && named(definitions, "get_inputs") != nullptr &&
      (named(definitions, "Model") != nullptr || named(definitions, "ModelNew") != nullptr);
  std::string name = file.stem().string();
  std::string body = fmt::format("    file: {}\n", scalar(file.string()));
  if (!is_kernelbench) {
    const Definition& callable = chosen(file, definitions, entry);
    if (callable.name != "run") name = callable.name;
    body = location(root, file, callable.name) + description(callable);
    if (callable.takes_numpy) body += "    framework: numpy\n    dtypes: [float64]\n";
  }
  return fmt::format("kernels:\n  {}:\n{}{}", scalar(name), body, kDefaults);
}

}  // namespace kg::init
