#include "gate/report/merge.hpp"

#include <memory>

#include "gate/cli/ci.hpp"
#include "gate/cli/commands.hpp"
#include "gate/cli/outputs.hpp"
#include "gate/report/json.hpp"

namespace kg::cli {
namespace {

struct MergeOptions {
  std::vector<std::string> files;
  Outputs outputs;
  PostOptions posting;
};

int merge_shards(const MergeOptions& options) {
  options.outputs.prepare();
  options.posting.prepare();
  std::vector<report::ShardReport> shards;
  shards.reserve(options.files.size());
  for (const std::string& file : options.files) shards.push_back({file, report::load(file)});
  const report::Report whole = report::merge(std::move(shards));
  const int exit_code = options.outputs.write(whole);
  options.posting.publish(whole);
  return exit_code;
}

}  // namespace

void add_merge(const Command& program) {
  const auto options = std::make_shared<MergeOptions>();
  const Command command =
      program.subcommand("merge", "Join the reports of `check --shard I/N` into one verdict");
  command.required("shards", "SHARD.json...", options->files, "Each shard's JSON report");
  options->outputs.add_options(command);
  options->posting.add_options(command);
  command.footer("Exits as `check` does. A missing shard is 3; a repeated or mismatched one is 2.");
  command.action([options] { return merge_shards(*options); });
}

}  // namespace kg::cli
