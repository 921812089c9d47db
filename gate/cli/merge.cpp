#include "gate/report/merge.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>

#include "gate/cli/ci.hpp"
#include "gate/cli/commands.hpp"
#include "gate/cli/outputs.hpp"
#include "gate/report/json.hpp"
#include "gate/support/errors.hpp"

namespace kg::cli {
namespace {

struct MergeOptions {
  std::vector<std::string> files;
  Outputs outputs;
  PostOptions posting;
};

/// A folder stands for every .json file below it, which is how CI systems hand over artifacts.
std::vector<std::string> files_at(const std::string& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_directory(path, unreadable)) return {path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
    if (entry.is_regular_file() && entry.path().extension() == ".json")
      files.push_back(entry.path());
  }
  if (files.empty()) {
    throw UsageError(path +
                     " holds no .json file; see whether the shards' jobs kept their reports");
  }
  std::ranges::sort(files);
  return files;
}

int merge_shards(const MergeOptions& options) {
  options.outputs.prepare();
  options.posting.prepare();
  std::vector<report::ShardReport> shards;
  for (const std::string& path : options.files) {
    for (const std::string& file : files_at(path)) shards.push_back({file, report::load(file)});
  }
  const report::Report whole = report::merge(std::move(shards));
  const int exit_code = options.outputs.write(whole);
  options.posting.publish(whole);
  return exit_code;
}

}  // namespace

void add_merge(CLI::App& program) {
  const auto options = std::make_shared<MergeOptions>();
  CLI::App& command =
      *program.add_subcommand("merge", "Join the reports of `check --shard I/N` into one verdict");
  command.add_option("shards", options->files, "Each shard's JSON report, or a folder of them")
      ->option_text("SHARD.json...")
      ->required();
  options->outputs.add_options(command);
  options->posting.add_options(command);
  command.footer("Exits as `check` does. A missing shard is 3; a repeated or mismatched one is 2.");
  set_action(command, [options] { return merge_shards(*options); });
}

}  // namespace kg::cli
