#include "gate/run/configs.hpp"

#include <fmt/format.h>

#include "gate/config/data_files.hpp"
#include "gate/config/places.hpp"
#include "gate/git/links.hpp"
#include "gate/run/changes.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"

namespace kg::run {
namespace {

namespace fs = std::filesystem;
using Text = std::optional<std::string>;

/// All that two loose files in the KernelBench form need.
constexpr const char* kLooseConfig = "kernels: {kernel: {file: kernel.py}}";

/// Every default, for a command that is given on the command line.
constexpr const char* kNoConfig = "calls_from: the command";

/// Each side's config, before it is parsed.
struct Texts {
  /// As messages name it.
  std::string name;
  /// Where its paths start.
  std::string folder;
  Text base;
  Text head;
  std::string base_error;
};

Text text_in(const Request& request, const Source& source, const std::string& path) {
  if (source.kind == Source::Kind::working_tree) {
    const fs::path file = request.repository / path;
    if (!fs::exists(file)) return std::nullopt;
    return read_file(file, config::kMaxFileBytes);
  }
  const git::Repository repository(request.repository);
  const std::string& commit = source.revision.commit;
  const Text file = git::through_links(repository, commit, path);
  if (!file) {
    // Under --config, that makes it a file from outside the tree.
    if (request.config) return std::nullopt;
    throw UsageError(path + " is a link that leads to no file in the repository; commit the file");
  }
  const harness::Completed size = repository.attempt({"cat-file", "-s", commit + ":" + *file});
  if (size.code == 0 && std::stoull(size.output) > config::kMaxFileBytes) {
    throw UsageError(fmt::format("{} is larger than the limit of {} MiB; shorten it with anchors",
                                 path, config::kMaxFileBytes >> 20));
  }
  return repository.read(commit, *file);
}

/// The first of `paths` that base has. Head has no say, or it could add a nearer and looser one.
std::optional<Texts> first_in_base(const Request& request, const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    Texts texts{.name = path, .folder = config::folder_of(path)};
    try {
      texts.base = text_in(request, request.base, path);
    } catch (const UsageError& error) {
      texts.base_error = error.what();
    }
    if (!texts.base && texts.base_error.empty()) continue;
    texts.head = text_in(request, request.head, path);
    return texts;
  }
  return std::nullopt;
}

Texts nearest_texts(const Request& request, bool head_alone) {
  if (request.head.kind == Source::Kind::file)
    return {config::kFileName, "", kLooseConfig, kLooseConfig};
  const std::vector<std::string> paths = config::paths_to_try(request.repository, request.folder);
  if (auto texts = head_alone ? std::nullopt : first_in_base(request, paths)) return *texts;
  for (const std::string& path : paths) {
    if (Text text = text_in(request, request.head, path)) {
      return {.name = path, .folder = config::folder_of(path), .head = std::move(text)};
    }
  }
  if (!request.calls_from.empty()) return {config::kFileName, "", kNoConfig, kNoConfig};
  throw UsageError(fmt::format(
      "neither side has a {} {}the repository's root; write one with `kernelgate init FILE` and "
      "commit it, name one with --config, or give a command after --, such as `python -m pytest`",
      config::kFileName, paths.size() > 1 ? "in this folder or any up to " : "at "));
}

/// The file as it is serves both sides, unless the change itself edits it.
Texts named_texts(const Request& request, const fs::path& file, bool head_alone) {
  Texts texts{.name = file, .head = read_file(file, config::kMaxFileBytes)};
  if (request.head.kind == Source::Kind::file) return texts;
  std::vector<std::string> paths;
  const fs::path real_folder = fs::weakly_canonical(file.parent_path());
  for (const fs::path& spelling :
       {file, real_folder / file.filename(), fs::weakly_canonical(file)}) {
    const Text path = config::path_within(request.repository, spelling);
    if (path && std::ranges::count(paths, *path) == 0) paths.push_back(*path);
  }
  if (paths.empty()) return texts;
  if (const auto own = head_alone ? std::nullopt : first_in_base(request, paths);
      own && own->base != own->head) {
    texts = {own->name, "", own->base, own->head ? own->head : texts.head, own->base_error};
  }
  const GitChanges changes(request);
  const auto start_by = [&](harness::Side side, const std::string& text) {
    return config::start_of_paths(
        config::folder_of(paths.front()), text, texts.name,
        [&](const std::string& path) { return changes.holds(side, path); });
  };
  Text start;
  try {
    if (!head_alone) start = start_by(harness::Side::base, texts.base.value_or(*texts.head));
  } catch (const UsageError&) {
    if (!texts.base) throw;
  }
  texts.folder = start ? *start : start_by(harness::Side::head, *texts.head).value_or("");
  return texts;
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

void add_kernels(const std::vector<config::Kernel>& kernels, std::optional<config::Config>& to) {
  if (to) to->kernels.insert(to->kernels.end(), kernels.begin(), kernels.end());
}

}  // namespace

Configs read_configs(const Request& request, bool head_alone) {
  const Texts texts = request.config ? named_texts(request, *request.config, head_alone)
                                     : nearest_texts(request, head_alone);
  Configs configs{.text = texts.head.value_or(""), .base_error = texts.base_error};
  if (texts.head) {
    configs.head =
        with_data(config::parse_in(texts.folder, *texts.head, texts.name), request, request.head);
  }
  try {
    if (texts.base) {
      configs.base = with_data(config::parse_in(texts.folder, *texts.base, "base's " + texts.name),
                               request, request.base);
      configs.text = *texts.base;
    }
  } catch (const UsageError& error) {
    // A change that mends the config must be able to merge.
    configs.base_error = error.what();
  }
  if (!configs.base && !configs.head) throw UsageError(configs.base_error);
  configs.shared = !configs.base && !head_alone;
  if (configs.shared) configs.base = configs.head;
  add_kernels(request.found.base, configs.base);
  add_kernels(request.found.head, configs.head);
  configs.text += request.found.text;
  for (auto* config : {&configs.base, &configs.head}) {
    if (*config) *config = config::overridden(**config, request.selection);
  }
  return configs;
}

}  // namespace kg::run
