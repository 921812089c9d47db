#include "gate/run/configs.hpp"

#include <fmt/format.h>

#include "gate/config/data_files.hpp"
#include "gate/git/repository.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"

namespace kg::run {
namespace {

namespace fs = std::filesystem;

/// All that two loose files in the KernelBench form need.
constexpr const char* kLooseConfig = "kernels: {kernel: {file: kernel.py}}";

std::optional<std::string> text_in(const Request& request, const Source& source) {
  if (source.kind == Source::Kind::file) return kLooseConfig;
  if (source.kind == Source::Kind::working_tree) {
    const fs::path file = request.repository / config::kFileName;
    if (!fs::exists(file)) return std::nullopt;
    return read_file(file, config::kMaxFileBytes);
  }
  const git::Repository repository(request.repository);
  const harness::Completed size =
      repository.attempt({"cat-file", "-s", source.revision.commit + ":" + config::kFileName});
  if (size.code == 0 && std::stoull(size.output) > config::kMaxFileBytes) {
    throw UsageError(fmt::format("{} is larger than the limit of {} MiB; shorten it with anchors",
                                 config::kFileName, config::kMaxFileBytes >> 20));
  }
  return repository.read(source.revision.commit, config::kFileName);
}

/// Loose files have no tree, so theirs are found from the current folder.
std::optional<std::string> data_in(const Request& request, const Source& source,
                                   const std::string& path) {
  if (source.kind == Source::Kind::commit) {
    return git::Repository(request.repository).read(source.revision.commit, path);
  }
  const fs::path file = request.repository / path;
  if (!fs::exists(file)) return std::nullopt;
  return read_file(file, config::kMaxDataFileBytes);
}

/// Data files are part of a config, so they come from the same side. One that serves both sides
/// takes base's where base has them, since head must not choose its own inputs.
config::Config with_data(config::Config config, const Request& request, const Source& source) {
  config::load_data(config, [&](const std::string& path) {
    if (!request.config) return data_in(request, source, path);
    auto found = data_in(request, request.base, path);
    if (!found) found = data_in(request, request.head, path);
    return found ? found : data_in(request, Source::of_working_tree(), path);
  });
  return config;
}

}  // namespace

Configs read_configs(const Request& request, bool head_alone) {
  Configs configs;
  const std::optional<std::string> head_text =
      request.config ? read_file(*request.config, config::kMaxFileBytes)
                     : text_in(request, request.head);
  if (head_text) {
    configs.text = *head_text;
    configs.head = with_data(config::parse(*head_text, request.config.value_or(config::kFileName)),
                             request, request.head);
  }
  try {
    const auto base_text =
        request.config || head_alone ? std::nullopt : text_in(request, request.base);
    if (base_text) {
      configs.base =
          with_data(config::parse(*base_text, fmt::format("base's {}", config::kFileName)), request,
                    request.base);
      configs.text = *base_text;
    }
  } catch (const UsageError& error) {
    // A change that mends the config must be able to merge.
    if (!configs.head) throw;
    configs.base_error = error.what();
  }
  if (!configs.base && !configs.head) {
    throw UsageError(fmt::format(
        "neither side has a {} at the repository's root; write one with `kernelgate init FILE` and "
        "commit it, or name one with --config",
        config::kFileName));
  }
  configs.shared = !configs.base && !head_alone;
  if (configs.shared) configs.base = configs.head;
  for (auto* config : {&configs.base, &configs.head}) {
    if (*config) *config = config::overridden(**config, request.selection);
  }
  return configs;
}

}  // namespace kg::run
