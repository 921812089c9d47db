#include "gate/optimize/prompt.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "gate/optimize/code_block.hpp"
#include "gate/support/format.hpp"

namespace kg::optimize {
namespace {

constexpr std::size_t kMostOps = 8;
constexpr std::size_t kMostCellsWithOps = 6;
constexpr std::size_t kMostCells = 60;
/// Older attempts are told without their code, which bounds the prompt.
constexpr std::size_t kMostAttemptsShown = 2;

constexpr const char* kSystem =
    R"(You make numerical kernels faster. You get one source file, how it is called, and its profile.
Say in a few plain sentences what you change and why it is faster: they go into the commit message.
Then give the whole replacement file in one fenced code block, and no other code block.

A verifier runs your file beside the current one, and keeps it only if it is right and faster:
- Keep every public name and signature, and use only libraries that the file's project has.
- Results must match to the dtype's precision, also for other sizes, odd sizes, empty batches,
  strided inputs, extreme values, infinities and NaNs. Write only to inputs that the file writes to.
- Compute each result from that call's inputs. Remembered results, work skipped or put off, lower
  precision and changes to clocks are all found out, with inputs that you will not see.
- The code runs without network access.
The verifier's messages call your file "head", and the one it must beat "base".)";

std::string text_of(const harness::Value& value) {
  return std::visit(
      []<typename T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "None";
        } else if constexpr (std::is_same_v<T, harness::Expression>) {
          return held.text();
        } else if constexpr (std::is_same_v<T, std::string>) {
          return '"' + held + '"';
        } else if constexpr (std::is_same_v<T, harness::Value::List>) {
          std::vector<std::string> items;
          for (const harness::Value& item : held) items.push_back(text_of(item));
          return "[" + joined(items, ", ") + "]";
        } else if constexpr (std::is_same_v<T, harness::Value::Map>) {
          std::vector<std::string> items;
          for (std::size_t index = 0; index < held.keys.size(); ++index) {
            items.push_back(held.keys[index] + ": " + text_of(held.values[index]));
          }
          return "{" + joined(items, ", ") + "}";
        } else {
          return fmt::format("{}", held);
        }
      },
      value.held);
}

std::string text_of(const harness::TensorSpec& tensor) {
  constexpr std::array kRoles{"", "written by the kernel", "read and written", "scratch space"};
  constexpr std::array kLayouts{"always contiguous", "last two dimensions swapped in memory",
                                "channels last in memory"};
  std::vector<std::string> sizes;
  for (const harness::Expression& size : tensor.shape) sizes.push_back(size.text());
  const auto& range = tensor.range;
  return joined(
      {fmt::format("tensor [{}]", fmt::join(sizes, ", ")),
       tensor.dtype ? std::string(name_of(*tensor.dtype)) : "",
       range ? fmt::format("values in [{}, {})", range->low.text(), range->high.text()) : "",
       tensor.is_sorted ? "sorted along its last axis" : "",
       tensor.extra_values.empty() ? "" : fmt::format("also holding {}", tensor.extra_values),
       kRoles.at(static_cast<std::size_t>(tensor.role)),
       tensor.constant ? "the same in every call" : "",
       tensor.layout ? kLayouts.at(static_cast<std::size_t>(*tensor.layout)) : ""},
      ", ");
}

std::string text_of(const harness::InputSpec& input) {
  if (const auto* tensor = std::get_if<harness::TensorSpec>(&input.what)) return text_of(*tensor);
  if (const auto* value = std::get_if<harness::Value>(&input.what)) return text_of(*value);
  const auto* group = std::get_if<harness::InputGroup>(&input.what);
  if (group == nullptr) return "made by a generator";
  std::vector<std::string> items;
  for (const harness::InputSpec& item : group->items)
    items.push_back(joined({item.name, text_of(item)}, ": "));
  return fmt::format("a {} of {}({})", group->is_map ? "dict" : "list",
                     group->count ? group->count->text() + " times " : "", joined(items, "; "));
}

std::string text_of(const harness::Dim& dim) {
  return joined(
      {dim.name == harness::kBatch ? dim.name : fmt::format("{} = {}", dim.name, dim.size),
       dim.min ? fmt::format("at least {}", *dim.min) : "",
       dim.max ? fmt::format("at most {}", *dim.max) : "",
       dim.multiple_of > 1 ? fmt::format("a multiple of {}", dim.multiple_of) : "",
       dim.power_of_two ? "a power of two" : ""},
      ", ");
}

std::string text_of(const config::Case& one) {
  const harness::Workload& workload = one.workload;
  std::string text =
      workload.case_name.empty() ? "" : fmt::format("Case {}:\n", workload.case_name);
  for (const harness::InputSpec& input : workload.inputs) {
    text += fmt::format("- input {}: {}\n", input.name, text_of(input));
  }
  if (workload.inputs.empty()) {
    text += workload.generator ? "- inputs: made by a generator\n"
                               : "- inputs: from get_inputs(), which must stay as it is\n";
  }
  if (workload.init) {
    for (const auto& [name, value] : *workload.init) {
      text += fmt::format("- constructor argument {}: {}\n", name, text_of(value));
    }
  }
  for (const harness::Dim& dim : workload.dims) text += fmt::format("- size {}\n", text_of(dim));
  if (!one.batch_sizes.empty()) text += fmt::format("- batch sizes: {}\n", one.batch_sizes);
  return text;
}

template <typename T>
std::string names_of(const std::vector<T>& values) {
  std::vector<std::string> names;
  for (const T value : values) names.emplace_back(name_of(value));
  return joined(names, ", ");
}

/// `env` is left out: it may hold what is not the provider's to see.
std::string constraints_of(const config::Kernel& kernel) {
  const harness::RunSettings& contract = kernel.settings;
  const std::string& entry = kernel.location.entry.attribute;
  std::string text = entry.empty() ? "" : fmt::format("- entry point: {}\n", entry);
  text += fmt::format("- device: {}\n- runtimes: {}\n- dtypes: {}\n", name_of(contract.device),
                      names_of(kernel.runtimes), names_of(kernel.dtypes));
  if (!kernel.location.build.empty())
    text += fmt::format("- built by: {}\n", kernel.location.build);
  if (contract.backward) text += "- gradients are verified, and the backward pass is timed too\n";
  if (contract.deterministic) text += "- the same inputs must give the same bits\n";
  if (contract.threads) text += fmt::format("- threads: {}\n", *contract.threads);
  text += fmt::format("- peak memory may grow by {} at most\n",
                      percent(kernel.thresholds.max_memory_increase));
  text += fmt::format("- some cell must get more than {} faster, and none slower\n",
                      percent(kernel.thresholds.noise_band));
  return text + shapes_of(kernel);
}

std::string profiles_of(const Situation& situation) {
  const std::vector<report::Profile>& profiles = situation.profiles;
  std::string text;
  const std::size_t count = std::min(profiles.size(), kMostCells);
  const std::size_t stride = (count + kMostCellsWithOps - 1) / kMostCellsWithOps;
  for (std::size_t at = 0; at < count; ++at) {
    const report::Profile& profile = profiles[at];
    const auto peak = situation.memory.find(profile.cell);
    text +=
        fmt::format("{}: {} a call{}\n", profile.cell, duration(profile.call_ms * 1e6),
                    peak != situation.memory.end() ? ", peak memory " + bytes(peak->second) : "");
    for (std::size_t rank = 0; at % stride == 0 && rank < std::min(profile.ops.size(), kMostOps);
         ++rank) {
      const report::Op& op = profile.ops[rank];
      text += fmt::format("  {} {}, {} in {:g} calls{}\n", percent(op.share), clipped(op.name, 120),
                          duration(op.self_ms * 1e6), op.calls,
                          op.bound.empty() ? "" : ", bound by " + op.bound);
    }
  }
  return text;
}

std::string text_of(const std::vector<Lesson>& lessons, const std::string& file) {
  std::string text;
  for (std::size_t at = 0; at < lessons.size(); ++at) {
    const Lesson& lesson = lessons[at];
    text += fmt::format("Rewrite {} was {}:\n{}\n", at + 1, lesson.kept ? "kept" : "reverted",
                        lesson.feedback);
    if (!lesson.kept && !lesson.code.empty() && at + kMostAttemptsShown >= lessons.size()) {
      text += fenced(lesson.code, file);
    }
  }
  return text;
}

}  // namespace

std::string shapes_of(const config::Kernel& kernel) {
  std::string text;
  for (const config::Case& one : kernel.cases) text += text_of(one);
  return text;
}

Prompt prompt_for(const Situation& situation) {
  std::string user =
      fmt::format("# How the kernel {} is called\n{}\n# Timings and profile\nOn {}\n{}\n",
                  situation.kernel.name, constraints_of(situation.kernel), situation.setting,
                  profiles_of(situation));
  if (!situation.lessons.empty()) {
    user += fmt::format("# Earlier rewrites\n{}\n", text_of(situation.lessons, situation.file));
  }
  user += fmt::format("# {0}, the version to beat\n{1}\nWrite a faster {0}.\n", situation.file,
                      fenced(situation.source, situation.file));
  return {kSystem, user};
}

}  // namespace kg::optimize
