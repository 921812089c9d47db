#include "gate/run/replay.hpp"

#include <fmt/format.h>

#include "gate/support/format.hpp"

namespace kg::run {

std::string replay_command(const Request& request, const std::string& kernel, std::uint64_t seed,
                           bool timed) {
  std::vector<std::string> words{"kernelgate", timed ? "check" : "verify"};
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {flag, shell_word(value)});
  };
  if (request.head.kind == Source::Kind::file) {
    words = {"kernelgate", "compare", shell_word(request.base.file.string()),
             shell_word(request.head.file.string())};
  }
  add("--base", short_commit(request.base.revision.commit));
  add("--head", short_commit(request.head.revision.commit));
  add("--config", request.config.value_or(""));
  // The cells of a shard depend on which kernels are selected.
  for (const std::string& name : request.shard ? request.selection.kernels : std::vector{kernel}) {
    add("--kernel", name);
  }
  for (const std::string& value : request.selection.runtimes) add("--runtime", value);
  for (const std::string& value : request.selection.dtypes) add("--dtype", value);
  for (const std::string& value : request.selection.batch_sizes) add("--batch-size", value);
  add("--base-python", request.base_python);
  add("--head-python", request.head_python);
  if (request.without_gpu) words.emplace_back("--without-gpu");
  if (request.shard)
    add("--shard", fmt::format("{}/{}", request.shard->index, request.shard->count));
  // Without them it would stop at a failure that this run went past.
  for (const std::string& accept : request.accepts) {
    const bool may_be_its = accept.starts_with(kernel + ":") || accept.find_first_of("*#") == 0;
    if (may_be_its) add("--accept", accept);
  }
  add("--seed", std::to_string(seed));
  add("--calls-budget", request.selection.calls_budget.value_or(""));
  add("--calls-from", request.calls_from);
  return joined(words, " ");
}

}  // namespace kg::run
