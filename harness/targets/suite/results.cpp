#include "harness/targets/suite/results.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/tensors/compare.hpp"

namespace kg::harness {
namespace {

using LeavesByPath = std::map<std::string_view, const ResultLeaf*>;

std::optional<std::string> leaf_difference(const ResultLeaf& expected, const LeavesByPath& others,
                                           const RunSettings& settings) {
  const auto found = others.find(expected.path);
  if (found == others.end()) return expected.path + " is missing";
  const ResultLeaf& actual = *found->second;
  if (actual.text != expected.text || actual.tensor.has_value() != expected.tensor.has_value() ||
      (actual.tensor && actual.tensor->shape != expected.tensor->shape)) {
    return fmt::format("{} is {}, and should be {}", actual.path, actual.text, expected.text);
  }
  if (!actual.tensor || !expected.tensor) return std::nullopt;
  Bounds bounds{.tolerance = default_tolerance(expected.precision)};
  if (const auto own = settings.tolerances.find(expected.precision);
      own != settings.tolerances.end()) {
    if (own->second.worst > 0) bounds.tolerance.worst = own->second.worst;
    if (own->second.rms > 0) bounds.tolerance.rms = own->second.rms;
  }
  const auto mismatch = compare(*actual.tensor, *expected.tensor, bounds).mismatch;
  if (!mismatch) return std::nullopt;
  return fmt::format("{}{} is {:.9g}, and should be {:.9g}", actual.path,
                     mismatch->position.empty() ? "" : fmt::to_string(mismatch->position),
                     mismatch->actual, mismatch->expected);
}

}  // namespace

std::map<std::string, std::string> result_differences(const std::vector<ResultLeaf>& expected,
                                                      const std::vector<ResultLeaf>& actual,
                                                      const RunSettings& settings) {
  LeavesByPath others;
  for (const ResultLeaf& leaf : actual) others[leaf.path] = &leaf;
  std::map<std::string, std::string> differences;
  for (const ResultLeaf& leaf : expected) {
    if (auto line = leaf_difference(leaf, others, settings)) differences[leaf.path] = *line;
  }
  return differences;
}

}  // namespace kg::harness
