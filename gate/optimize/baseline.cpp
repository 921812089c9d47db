#include "gate/optimize/baseline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "gate/config/places.hpp"
#include "gate/git/links.hpp"
#include "gate/optimize/commits.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"

namespace kg::optimize {
namespace {

namespace fs = std::filesystem;

std::string normal(const fs::path& path) { return path.lexically_normal().generic_string(); }

/// Empty where the kernel has no Python source in the tree.
std::string file_of(const config::Kernel& kernel, const git::Repository& repository,
                    const std::string& commit) {
  const harness::Symbol& entry = kernel.location.entry;
  if (!entry.file.empty()) return normal(entry.file);
  if (entry.module.empty()) return "";
  std::string stem = entry.module;
  std::ranges::replace(stem, '.', '/');
  for (const std::string& folder : kernel.location.python_path) {
    for (const char* ending : {"/__init__.py", ".py"}) {
      std::string file = normal(fs::path(folder) / (stem + ending));
      if (repository.read(commit, file)) return file;
    }
  }
  return "";
}

const config::Kernel& chosen(const config::Config& config, const std::vector<std::string>& wanted) {
  if (wanted.size() > 1) throw UsageError("a run rewrites one kernel; pass --kernel once");
  std::vector<std::string> names;
  for (const config::Kernel& kernel : config.kernels) {
    if (wanted.empty() ? config.kernels.size() == 1 : kernel.name == wanted[0]) {
      if (!kernel.suite) return kernel;
      throw UsageError(fmt::format(
          "{} is a suite, whose fixed inputs could not show a rewrite to be right; describe the "
          "kernel under `kernels:`",
          kernel.name));
    }
    names.push_back(kernel.name);
  }
  if (wanted.empty()) {
    throw UsageError(fmt::format("a run rewrites one kernel; pass --kernel with one of: {}",
                                 fmt::join(names, ", ")));
  }
  throw UsageError(
      fmt::format("no kernel is named \"{}\"{}", wanted[0], config::suggestion(wanted[0], names)));
}

struct FoundConfig {
  /// From the repository's root, if it lies there.
  std::string file;
  std::string text;
  /// Where its paths start.
  std::string folder;
};

FoundConfig find_config(const git::Repository& repository, const BaselineOptions& options,
                        const std::string& commit) {
  if (options.config) {
    const std::string file =
        config::path_within(repository.root(), *options.config).value_or(config::kFileName);
    const std::string text = read_file(*options.config, config::kMaxFileBytes);
    const auto holds = [&](const std::string& path) {
      return plain_file_mode(repository, commit, path).has_value();
    };
    return {
        file, text,
        config::start_of_paths(config::folder_of(file), text, *options.config, holds).value_or("")};
  }
  for (const std::string& path : config::paths_to_try(repository.root(), options.folder)) {
    const std::string file = git::through_links(repository, commit, path).value_or(path);
    if (auto text = repository.read(commit, file)) return {file, *text, config::folder_of(path)};
  }
  throw UsageError(fmt::format("{} has no {}; write one with `kernelgate init`, and commit it",
                               options.revision, config::kFileName));
}

std::string source_of(const Baseline& baseline, const git::Repository& repository,
                      const report::Revision& revision) {
  if (baseline.file.empty()) {
    throw UsageError(
        fmt::format("the config names no source file for {}; pass --file with the one to rewrite",
                    baseline.kernel.name));
  }
  if (baseline.file == baseline.config_file) {
    throw UsageError("a model may not rewrite the gate's config; pass --file with a source file");
  }
  if (!plain_file_mode(repository, revision.commit, baseline.file)) {
    throw UsageError(
        fmt::format("{} is not a plain file in {}; commit it, or pass --file with a path from the "
                    "repository's root",
                    baseline.file, revision.label));
  }
  std::string source = repository.read(revision.commit, baseline.file).value_or("");
  if (source.size() > kMaxSourceBytes || source.find('\0') != std::string::npos) {
    throw UsageError(fmt::format(
        "{} is not a text of at most {} KiB, which a model could write back; move the kernel "
        "into a file of its own",
        baseline.file, kMaxSourceBytes >> 10));
  }
  return source;
}

}  // namespace

Baseline find_baseline(const git::Repository& repository, const BaselineOptions& options) {
  const std::string commit = repository.commit(options.revision);
  const FoundConfig found = find_config(repository, options, commit);
  const std::string& text = found.text;
  const config::Selection& selection = options.selection;
  const config::Config config = config::overridden(
      config::parse_in(found.folder, text, options.config.value_or(found.file)), selection);

  Baseline baseline{.kernel = chosen(config, selection.kernels), .config_file = found.file};
  if (std::ranges::none_of(baseline.kernel.cases, &config::Case::timed)) {
    throw UsageError(
        fmt::format("no case of {} is timed, so no rewrite could be faster; drop a `timed: false`",
                    baseline.kernel.name));
  }
  baseline.file =
      options.file ? normal(*options.file) : file_of(baseline.kernel, repository, commit);
  const run::Source original = run::Source::of_commit(options.revision, commit);
  baseline.source = source_of(baseline, repository, original.revision);

  baseline.request = {.repository = repository.root(),
                      .base = original,
                      .head = original,
                      .selection = selection,
                      .seed = options.seed,
                      .ignore_paths = true,
                      .strict = true,
                      .offline = true};
  baseline.request.folder = options.folder;
  if (options.config) baseline.request.config = *options.config;
  baseline.request.selection.kernels = {baseline.kernel.name};
  for (const config::Kernel& other : config.kernels) {
    if (other.name != baseline.kernel.name && file_of(other, repository, commit) == baseline.file) {
      baseline.request.selection.kernels.push_back(other.name);
    }
  }
  baseline.settings = repository.line(
      {"hash-object", "--stdin"}, {.input = fmt::format("{}\n{}{}{}", text, selection.runtimes,
                                                        selection.dtypes, selection.batch_sizes)});
  return baseline;
}

}  // namespace kg::optimize
