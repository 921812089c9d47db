#include "gate/optimize/code_block.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>
#include "gate/support/text.hpp"

namespace kg::optimize {
namespace {

constexpr std::size_t kShortestFence = 3;

struct Fence {
  std::size_t indent = 0;
  std::string_view marks;
  /// The first word after the marks, in lower case.
  std::string label;
};

std::size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(' '), line.size());
}

std::optional<Fence> fence_in(std::string_view line) {
  Fence fence{.indent = indent_of(line)};
  line.remove_prefix(fence.indent);
  if (!line.starts_with("```") && !line.starts_with("~~~")) return std::nullopt;
  fence.marks = line.substr(0, line.find_first_not_of(line[0]));
  line.remove_prefix(fence.marks.size());
  if (line.find('`') != std::string_view::npos) return std::nullopt;
  line.remove_prefix(indent_of(line));
  fence.label = lowered(line.substr(0, line.find_first_of(" \t\r\n:")));
  return fence;
}

/// A fence that is indented further belongs to the code: to a docstring, say.
bool closes(const Fence& fence, const Fence& opening) {
  return fence.label.empty() && fence.marks.starts_with(opening.marks) &&
         fence.indent <= opening.indent + 3;
}

/// The labels that a block with this file's content may bear. The usual one is first.
std::vector<std::string_view> labels_for(std::string_view file) {
  const std::string_view extension = file.substr(file.rfind('.') + 1);
  if (extension == "py") return {"python", "py", "python3", "triton", file};
  if (extension == "cu" || extension == "cuh") return {"cuda", "cu", "cpp", "c++", "c", file};
  const auto family = {"c", "cc", "cpp", "cxx", "h", "hpp"};
  if (std::ranges::find(family, extension) != family.end()) {
    return {"cpp", "c++", "cc", "cxx", "c", "h", "hpp", file};
  }
  return {extension, file};
}

}  // namespace

std::optional<std::string> code_in(std::string_view reply, std::string_view file) {
  const std::vector<std::string_view> labels = labels_for(file);
  std::optional<std::string> best;
  std::pair<bool, std::size_t> best_rank;
  std::optional<Fence> opening;
  std::string code;
  for (const std::string_view line : lines_of(reply)) {
    const std::optional<Fence> fence = fence_in(line);
    if (!opening) {
      opening = fence;
      code.clear();
    } else if (fence && closes(*fence, *opening)) {
      const bool labelled = std::ranges::find(labels, opening->label) != labels.end();
      const bool blank = code.find_first_not_of(" \t\r\n") == std::string::npos;
      const std::pair rank{labelled, code.size()};
      if ((labelled || opening->label.empty()) && !blank && rank >= best_rank) {
        best = code;
        best_rank = rank;
      }
      opening.reset();
    } else {
      code += line.substr(std::min(indent_of(line), opening->indent));
    }
  }
  return best;
}

std::vector<std::string> prose_in(std::string_view reply) {
  constexpr std::size_t kMostCharacters = 2000;
  std::string prose;
  std::optional<Fence> opening;
  for (const std::string_view line : lines_of(reply)) {
    const std::optional<Fence> fence = fence_in(line);
    if (!opening && !fence && (!trimmed(line).empty() || !prose.ends_with("\n\n"))) prose += line;
    if (fence && (!opening || closes(*fence, *opening))) opening = opening ? std::nullopt : fence;
  }
  return plain_lines(clipped(joined(plain_lines(trimmed(prose)), "\n"), kMostCharacters));
}

std::string fenced(std::string_view content, std::string_view file) {
  std::size_t longest = kShortestFence - 1;
  std::size_t run = 0;
  for (const char letter : content) {
    run = letter == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  const std::string marks(longest + 1, '`');
  return fmt::format("{0}{1}\n{2}{3}{0}\n", marks, labels_for(file).front(), content,
                     content.ends_with('\n') ? "" : "\n");
}

}  // namespace kg::optimize
