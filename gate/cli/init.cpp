#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <memory>
#include <utility>

#include "gate/build/interpreter.hpp"
#include "gate/cli/commands.hpp"
#include "gate/cli/run_options.hpp"
#include "gate/config/config.hpp"
#include "gate/config/text.hpp"
#include "gate/forge/site.hpp"
#include "gate/git/repository.hpp"
#include "gate/init/assets.hpp"
#include "gate/init/native_starter.hpp"
#include "gate/init/starter.hpp"
#include "gate/init/survey.hpp"
#include "gate/init/workflow.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/workflows/readiness.hpp"
#include "harness/process/files.hpp"

namespace kg::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kGitLabJobs = ".gitlab/kernelgate.gitlab-ci.yml";

struct InitOptions {
  std::string file;
  std::string entry;
  std::string action = init::own_action(build::library_folder());
  std::string python = "python3";
  bool gitlab = false;
  bool no_try = false;
  bool skill = false;
};

/// Whether it wrote the file. Whatever is there already stays, a dangling link too.
bool create(const fs::path& root, const std::string& name, std::string_view text) {
  const bool is_free = !fs::exists(fs::symlink_status(root / name));
  if (is_free) write_file(root / name, text);
  std::cout << (is_free ? "Wrote " + name : "Kept your " + name) << ".\n";
  return is_free;
}

void create_github_workflow(const fs::path& root, const std::string& action,
                            const std::vector<std::string>& packages) {
  const std::string workflow = init::github_workflow(root, action, packages);
  if (create(root, ".github/workflows/kernelgate.yml", workflow) &&
      action == init::kUnknownAction) {
    std::cout
        << "  Replace YOUR-ORG there with the owner of the copy of kernelgate that you use.\n";
  }
}

void create_gitlab_pipeline(const fs::path& root) {
  // In a fork's pipeline, $CI_REGISTRY_IMAGE is the fork's own empty registry.
  const std::string project = lowered(forge::project_of(git::Repository(root)));
  const bool usable = !project.empty() && project == shell_word(project);
  const std::string pipeline = fmt::format(
      "include:\n  - local: {}\n\nvariables:\n"
      "  # Build this image from kernelgate's Dockerfile, and push it.\n"
      "  KERNELGATE_IMAGE: {}/kernelgate:latest\n",
      kGitLabJobs, usable ? "$CI_REGISTRY/" + project : "$CI_REGISTRY_IMAGE");
  create(root, kGitLabJobs, init::assets::gitlab_jobs_yml);
  if (create(root, ".gitlab-ci.yml", pipeline)) return;
  std::cout << "It needs:\n\n"
            << pipeline
            << "\nOnly a merge request's own pipeline blocks its merge, so the included `workflow: "
               "rules` move your jobs there.\nA job with its own `rules` or `only`, and any "
               "`workflow: rules` of yours, must allow merge requests.\nIf your `stages` have no "
               "`test`, add `.kernelgate: {stage: NAME}`.\n\n";
}

void create_ci_job(const fs::path& root, const InitOptions& options,
                   const std::vector<std::string>& packages = {}) {
  if (options.gitlab) {
    create_gitlab_pipeline(root);
  } else {
    create_github_workflow(root, options.action, packages);
  }
}

/// The first kernel of `text`, as it must stand among those of the config that is there.
std::string entry_to_add(const fs::path& root, const std::string& text) {
  std::string entry = text.substr(0, text.find("\n\n"));
  std::error_code unreadable;
  const fs::path file = root / config::kFileName;
  const std::string present = is_regular_file(file, unreadable) ? harness::contents_of(file) : "";
  const auto is_build = [](const std::string& line) { return trimmed(line).starts_with("build:"); };
  // A kernel after one that has its own build must say that it needs none.
  if (std::ranges::any_of(split(present, '\n'), is_build) &&
      ("\n" + present).find("\nbuild:") == std::string::npos &&
      std::ranges::none_of(split(entry, '\n'), is_build)) {
    entry += "\n    build: []";
  }
  return entry;
}

void print_lines(const std::string& text) {
  for (const std::string& line : plain_lines(text)) std::cout << line << "\n";
}

/// The benchmark that a pytest suite was running when a call passed its limit, if that is why.
std::optional<std::string> too_slow(const std::string& reason) {
  const std::string words =
      fmt::format("ran past its limit of {} s while running ", init::kLongestCall.count());
  const std::size_t at = reason.find(words);
  if (at == std::string::npos) return std::nullopt;
  return reason.substr(at + words.size());
}

/// Why the survey's config does not pass against itself. Empty if it does. A few benchmarks that
/// are too slow to time are left out of it.
std::string try_survey(const fs::path& root, init::Survey& found) {
  if (!found.calls_from.empty()) return init::trouble_with_tests(root, found);
  constexpr std::size_t kMostLeftOut = 3;
  std::vector<std::string> open;
  std::ranges::transform(found.suites, std::back_inserter(open), &init::Survey::Suite::name);
  std::vector<std::string> reasons;
  while (!open.empty()) {
    for (const auto& [name, setbacks] :
         workflows::rehearse({root, "", run_gate}, found.config(true), std::exchange(open, {}))) {
      auto& skip = std::ranges::find(found.suites, name, &init::Survey::Suite::name)->skip;
      const std::optional<std::string> slow = too_slow(setbacks.at(0).reason);
      if (!slow || skip.size() == kMostLeftOut) {
        reasons.push_back(
            trimmed(name + ": " + setbacks.at(0).reason + "\n" + setbacks.at(0).log_tail));
        continue;
      }
      print_lines(fmt::format("Left out {}, since one call takes over {} s.", *slow,
                              init::kLongestCall.count()));
      skip.push_back(*slow);
      open.push_back(name);
    }
  }
  return joined(reasons, "\n");
}

int init_from_survey(const fs::path& root, const InitOptions& options) {
  if (!options.entry.empty()) throw UsageError("--entry names a function of FILE; give that too");
  init::Survey found = init::survey(root, options.python);
  for (const std::string& remark : found.remarks) print_lines(remark);
  const std::string text = found.config();
  if (text.empty()) {
    throw UsageError(
        "found no Google Benchmark or nvbench target, no pytest benchmark and no tests of torch or "
        "NumPy code among the files in git; name a kernel with `kernelgate init FILE`, or see "
        "examples/suites/harnesses.md for other benchmarks");
  }
  config::parse(text, "the config for this repository");
  const bool wrote = create(root, config::kFileName, text);
  if (!wrote) print_lines("It needs:\n\n" + text);
  create_ci_job(root, options, found.system_packages);
  if (found.needs_python_packages)
    std::cout << "  The job must install pytest and what your project imports, before the gate.\n";
  if (!options.no_try) {
    std::cout << (found.calls_from.empty() ? "Building and running it, against itself.\n"
                                           : "Collecting the tests.\n")
              << std::flush;
    const std::string trouble = try_survey(root, found);
    if (const std::string tried = found.config(); tried != text) {
      // It may have been edited during the trial.
      if (wrote && harness::contents_of(root / config::kFileName) == text) {
        write_file(root / config::kFileName, tried);
      } else {
        print_lines("It now needs:\n\n" + tried);
      }
    }
    if (!trouble.empty()) {
      print_lines("It is NOT READY: " + trouble);
      std::cout << "Install what is missing or correct " << config::kFileName
                << ". `kernelgate verify` then tries again.\n";
      return kExitFail;
    }
    std::cout << "It is ready.\n";
  }
  std::cout << "Next: commit these files, change something, and run `kernelgate check`.\n";
  return kExitPass;
}

fs::path inside(const fs::path& root, const std::string& given) {
  const std::string shown = config::in_quotes(given);
  if (!fs::is_regular_file(given))
    throw UsageError(shown + " is not a file; name the kernel's source file");
  fs::path file = fs::relative(given, root);
  if (file.extension() != ".py" && !init::is_native_source(file)) {
    throw UsageError(shown +
                     " is not Python, C or C++; name the file that defines or calls the kernel");
  }
  if (*file.begin() == "..")
    throw UsageError(shown + " is outside this repository; run init in its own");
  return file;
}

/// Says whether the guess passes against itself.
bool try_guess(const fs::path& root, const std::string& text) {
  const config::Kernel kernel = config::parse(text, config::kFileName).kernels.at(0);
  std::cout << "Trying the guess against itself.\n" << std::flush;
  std::string reason;
  try {
    const auto setbacks = workflows::rehearse({root, "", run_gate}, text, {kernel.name});
    if (setbacks.empty()) {
      std::cout << "It is ready.\n";
      return true;
    }
    reason = setbacks.begin()->second.at(0).reason;
  } catch (const UsageError& error) {
    reason = error.what();
  }
  const harness::Symbol& entry = kernel.location.entry;
  const std::string name = entry.attribute.empty() ? "run" : entry.attribute;
  std::cout << fmt::format(
      "It is NOT READY: {}\n"
      "Correct it in {}, or remove it there and record real calls from a test or a script:\n"
      "  kernelgate record --entry {} -- python -m pytest\n",
      plain_text(reason), config::kFileName, shell_word(entry.module + entry.file + ":" + name));
  return false;
}

int run_init(const InitOptions& options) {
  const auto fits_action = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-./@:").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (options.action.empty() || !std::ranges::all_of(options.action, fits_action)) {
    throw UsageError("--action takes what follows \"uses:\", such as OWNER/kernelgate@REF");
  }
  const fs::path root = git::Repository::containing(fs::current_path()).root();
  if (options.file.empty()) return init_from_survey(root, options);
  const fs::path file = inside(root, options.file);
  const std::optional<init::NativeStart> native =
      init::is_native_source(file) ? std::optional(init::native_start(root, file, options.entry))
                                   : std::nullopt;
  const std::string text =
      native ? native->config
             : init::starter_config(root, file, init::outline(options.file, options.python),
                                    options.entry);
  // Never leave a config behind that the gate would refuse.
  config::parse(text, "the config for " + file.string());

  if (!create(root, config::kFileName, text)) {
    std::cout << "For this kernel it needs:\n\n" << entry_to_add(root, text) << "\n\n";
  }
  if (native) create(root, native->glue_file, native->glue);
  create_ci_job(root, options);
  if (!options.no_try && file.extension() == ".py" && !try_guess(root, text)) return kExitPass;
  std::cout << "Next: look over " << config::kFileName << ", then run `kernelgate verify`.\n";
  return kExitPass;
}

/// With --skill and no file, that is all it writes.
int init_with_skill(const InitOptions& options) {
  constexpr const char* kSkill = ".claude/skills/kernelgate/SKILL.md";
  const int code = options.skill && options.file.empty() ? kExitPass : run_init(options);
  const fs::path root = git::Repository::containing(fs::current_path()).root();
  if (options.skill) {
    create(root, kSkill, init::assets::SKILL_md);
  } else if (!fs::exists(root / kSkill)) {
    std::cout << "`kernelgate init --skill` writes a file that teaches a coding agent to use it.\n";
  }
  return code;
}

}  // namespace

void add_init(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("init", "Write a starting config and CI job");
  const auto options = std::make_shared<InitOptions>();
  command
      .add_option("file", options->file,
                  "A kernel's Python, C or C++ file (default: find the benchmarks or tests)")
      ->option_text("FILE");
  command.add_option("--entry", options->entry, "The function or module in it, if several")
      ->option_text("NAME");
  command.add_flag("--gitlab", options->gitlab, "Write GitLab jobs instead of a GitHub workflow");
  command.add_option("--action", options->action, "Where GitHub finds the action")
      ->option_text("OWNER/REPO@REF");
  command
      .add_option("--python", options->python, "Parses the file, or runs pytest (default: python3)")
      ->option_text("PROGRAM");
  command.add_flag("--skill", options->skill, "Write a skill file for coding agents");
  command.add_flag("--no-try", options->no_try, "Do not try the config");
  command.footer("No file is ever overwritten.");
  set_action(command, [options] { return init_with_skill(*options); });
}

}  // namespace kg::cli
