#include "gate/run/interface.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>

#include "gate/config/places.hpp"
#include "gate/config/workload.hpp"

namespace kg::run {
namespace {

bool has_sizes_for(const harness::Workload& workload, const harness::Value& value) {
  bool has_all = true;
  value.for_each_expression([&](const harness::Expression& expression) {
    for (const std::string& name : expression.names()) {
      has_all &= name == harness::kBatch
                     ? config::takes_batch(workload)
                     : std::ranges::count(workload.dims, name, &harness::Dim::name) > 0;
    }
  });
  return has_all;
}

void offer_to(harness::Workload& base, const harness::Workload& head) {
  for (const harness::InputSpec& input : head.inputs) {
    const auto* value = std::get_if<harness::Value>(&input.what);
    if (value != nullptr && !config::is_kernelbench(base) && has_sizes_for(base, *value) &&
        std::ranges::count(base.inputs, input.name, &harness::InputSpec::name) == 0) {
      base.inputs.push_back({harness::kOfferedMark + input.name, *value});
    }
  }
  if (!base.init || !head.init) return;
  for (const auto& [name, value] : *head.init) {
    if (has_sizes_for(base, value) &&
        std::ranges::count(*base.init, name, &std::pair<std::string, harness::Value>::first) == 0) {
      base.init->emplace_back(harness::kOfferedMark + name, value);
    }
  }
}

/// The names and stars of a line of Python, up to its comment.
std::vector<std::string> python_words(const std::string& line) {
  std::vector<std::string> words{""};
  for (const char letter : line.substr(0, line.find('#'))) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '*') {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  // So that every line has a second word.
  words.emplace_back();
  return words;
}

/// How far a file goes to provide a name. This only says where to look: what runs is compared.
enum class Provides { no, maybe, by_definition };

Provides provides(const std::filesystem::path& file, const std::string& name) {
  Provides found = Provides::no;
  std::ifstream text(file);
  for (std::string line; std::getline(text, line);) {
    const std::vector<std::string> words = python_words(line);
    const auto has = [&](const std::string& word) { return std::ranges::count(words, word) > 0; };
    if ((line.starts_with("def ") || line.starts_with("class ")) && words[1] == name)
      return Provides::by_definition;
    if (words[0] == name ||
        (words[0] == "def" && (words[1] == name || words[1] == "__getattr__")) ||
        (has("import") && (has(name) || has("*")))) {
      found = Provides::maybe;
    }
  }
  return found;
}

}  // namespace

void offer_new_arguments(config::Kernel& base, const config::Kernel& head) {
  // A library finds its arguments by position.
  if (!base.location.library.empty() || !head.location.library.empty()) return;
  for (config::Case& before : base.cases) {
    for (const config::Case& after : head.cases) {
      if (after.workload.case_name == before.workload.case_name)
        offer_to(before.workload, after.workload);
    }
  }
}

std::optional<std::string> new_home_of(const harness::Location& location,
                                       const harness::PerSide<std::filesystem::path>& trees,
                                       const std::vector<std::string>& changed) {
  const std::string& attribute = location.entry.attribute;
  const std::string name = attribute.empty() ? "run" : attribute.substr(0, attribute.find('.'));
  const std::vector<std::string> homes = config::homes_of(location);
  const auto is_home_in = [&](const std::filesystem::path& tree) {
    return std::ranges::any_of(homes, [&](const std::string& home) {
      return provides(tree / home, name) != Provides::no;
    });
  };
  if (!location.library.empty() || is_home_in(trees.head) || !is_home_in(trees.base))
    return std::nullopt;
  std::vector<std::string> found;
  for (const std::string& file : changed) {
    if (file.ends_with(".py") && provides(trees.head / file, name) == Provides::by_definition &&
        provides(trees.base / file, name) != Provides::by_definition) {
      found.push_back(file);
    }
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

}  // namespace kg::run
