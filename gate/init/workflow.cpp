#include "gate/init/workflow.hpp"

#include <yaml-cpp/emitter.h>

#include <fstream>

#include "gate/git/repository.hpp"
#include "gate/init/assets.hpp"
#include "gate/support/text.hpp"

namespace kg::init {

std::string own_action(const std::filesystem::path& library) {
  std::string address;
  std::ifstream(library / "action-address") >> address;
  return address.empty() ? std::string(kUnknownAction) : address;
}

std::string github_workflow(const std::filesystem::path& root, const std::string& action,
                            const std::vector<std::string>& packages) {
  constexpr std::string_view kRemote = "origin/";
  std::string branch = git::Repository(root).default_branch().value_or("main");
  if (branch.starts_with(kRemote)) branch.erase(0, kRemote.size());
  YAML::Emitter quoted;
  quoted << YAML::SingleQuoted << branch;

  std::string workflow = assets::github_workflow_yml;
  const auto fill = [&](std::string_view blank, std::string_view text) {
    workflow.replace(workflow.find(blank), blank.size(), text);
  };
  if (!packages.empty()) {
    fill("      # Install here", "      - run: sudo apt-get update && sudo apt-get install -y " +
                                     joined(packages, " ") + "\n      # Install here");
  }
  fill(kUnknownAction, action);
  fill("DEFAULT-BRANCH", quoted.c_str());
  return workflow;
}

}  // namespace kg::init
