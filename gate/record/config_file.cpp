#include "gate/record/config_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/node.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/text.hpp"

namespace kg::record {
namespace {

constexpr const char* kProbe = "kernelgate_probe";

/// Where each line starts, and then the end.
std::vector<std::size_t> line_starts(const std::string& text) {
  std::vector<std::size_t> starts{0};
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n')) starts.push_back(at + 1);
  }
  starts.push_back(text.size());
  return starts;
}

}  // namespace

ConfigFile::ConfigFile(const std::string& bytes)
    : encoding_(bytes), text_(encoding_.decoded(bytes, config::kFileName)) {
  if (const std::size_t end = text_.find_first_of("\r\n"); end != std::string::npos) {
    line_end_ = text_.substr(end, text_.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  find_place();
  try {
    kernels_ = config::parse(with(fmt::format("{}:\n  file: k.py\n  build: []\n", kProbe)),
                             config::kFileName)
                   .kernels;
  } catch (const UsageError&) {
    // A fault of the user's own is named at its own line.
    config::parse(text_, config::kFileName);
  }
  if (std::erase_if(kernels_, [](const auto& kernel) { return kernel.name == kProbe; }) == 0) {
    throw UsageError(fmt::format(
        "{} has no place for more lines; write \"kernels:\" as an indented block, with no {{ }}",
        config::kFileName));
  }
}

void ConfigFile::find_place() {
  const config::Node root = config::load(text_, config::kFileName);
  for (const config::Node& entry : root.children) keys_.insert(entry.key);
  const std::vector<std::size_t> starts = line_starts(text_);
  const auto text_of = [&](std::size_t line) {
    return text_.substr(starts[line], starts[line + 1] - starts[line]);
  };
  std::size_t end = starts.size() - 1;
  const config::Node* kernels = root.find("kernels");
  if (kernels != nullptr) {
    for (const config::Node& entry : root.children) {
      if (entry.key_place.line <= kernels->key_place.line) continue;
      end = std::min(end, static_cast<std::size_t>(entry.key_place.line - 1));
    }
    if (!kernels->children.empty()) {
      indent_ = static_cast<std::size_t>(kernels->children.back().key_place.column - 1);
    }
  }
  // A comment at the margin belongs to what follows.
  for (; end > 0; --end) {
    const std::string line = text_of(end - 1);
    const bool is_between = trimmed(line).empty() || line.starts_with('#');
    if (!line.starts_with("...") && !(kernels != nullptr && is_between)) break;
  }
  place_ = starts[end];
}

bool ConfigFile::holds(const std::string& text) const {
  return text_.find(text) != std::string::npos;
}

std::string ConfigFile::with(const std::string& lines, const std::string& top_level) const {
  const bool ends_a_line = place_ == 0 || text_[place_ - 1] == '\n' || text_[place_ - 1] == '\r';
  std::string text = ends_a_line ? "" : "\n";
  if (text_.empty()) text += top_level;
  if (!keys_.contains("kernels")) text += "kernels:\n";
  for (const std::string_view line : lines_of(lines)) {
    text += std::string(line == "\n" ? 0 : indent_, ' ').append(line);
  }
  return encoding_.encoded(std::string(text_).insert(place_, replaced(text, "\n", line_end_)));
}

}  // namespace kg::record
