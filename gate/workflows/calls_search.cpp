#include "gate/workflows/calls_search.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/build/tools.hpp"
#include "gate/build/workspace.hpp"
#include "gate/config/places.hpp"
#include "gate/git/changed_lines.hpp"
#include "gate/git/listing.hpp"
#include "gate/record/observe.hpp"
#include "gate/support/files.hpp"
#include "gate/support/format.hpp"
#include "harness/model/fault.hpp"
#include "harness/model/random.hpp"
#include "harness/process/machine.hpp"
#include "harness/process/waiting.hpp"

namespace kg::workflows {
namespace {

namespace fs = std::filesystem;
using harness::Side;
using Paths = std::set<std::string>;

bool is_own_python(const std::string& path) {
  return path.ends_with(".py") && !git::is_test_file(path) &&
         path.find("site-packages/") == std::string::npos;
}

bool is_compiled_source(const fs::path& path) {
  static const Paths kinds{".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".pyx"};
  return kinds.contains(path.extension());
}

void add_once(std::vector<std::string>& all, const std::vector<std::string>& more) {
  for (const std::string& each : more) {
    if (std::ranges::count(all, each) == 0) all.push_back(each);
  }
}

class CallSearch {
 public:
  CallSearch(const run::Request& request, const run::Configs& configs, Progress& progress)
      : request_(request),
        config_(configs.base.value()),
        settings_(config_.calls.settings),
        head_location_(configs.head.value_or(config_).calls.settings.location),
        progress_(progress),
        repository_(request.repository),
        workspace_(request, progress),
        command_(request.calls_from.empty() ? config_.calls.command : request.calls_from),
        folder_(request.calls_from.empty()
                    ? settings_.location.folder
                    : config::path_within(request.repository, request.folder).value_or("")) {}

  CallsFound run() {
    Paths changed = git::changed_paths(repository_, request_.base.revision.commit,
                                       request_.head.revision.commit);
    // Nothing says which functions reach compiled code, so any may.
    const bool suspects_all =
        !settings_.location.build.empty() && std::ranges::any_of(changed, is_compiled_source);
    std::erase_if(changed, [](const std::string& path) { return !is_own_python(path); });
    if (changed.empty() && !suspects_all) return {};

    base_ = workspace_.build(Side::base, settings_.location, settings_.settings);
    base_.tree = fs::canonical(base_.tree);
    if (base_.python.empty())
      throw std::runtime_error("there is no Python; name one with `python:`");
    for (const auto& file : fs::recursive_directory_iterator(base_.tree)) {
      const std::string path = file.path().lexically_relative(base_.tree);
      if (is_own_python(path)) files_.push_back(path);
    }
    std::ranges::sort(files_);
    const record::Outliner outliner = record::outliner_of(base_.tree, base_.python);
    change_ = record::change_between(
        outliner, record::outliner_of(workspace_.tree(Side::head), base_.python)(changed),
        [&](const Paths& names, bool as_decorator) {
          Paths found = files_with(names, as_decorator ? "@.*" : "");
          std::erase_if(found, [](const std::string& path) { return !is_own_python(path); });
          return found;
        },
        suspects_all ? Paths(files_.begin(), files_.end()) : Paths{});
    if (change_.functions.empty()) return {};
    const auto sources_in = [](fs::path tree) {
      return [tree = std::move(tree)](const std::string& file) {
        return record::source_at(tree / file);
      };
    };
    change_.edited = record::edited_lines(change_, sources_in(base_.tree),
                                          sources_in(workspace_.tree(Side::head)));

    record::Observed observed = watch(outliner);
    judge_the_watch(observed);
    if (!found_.error) choose_among(std::move(observed.calls));
    if (observed.ran_out_of_time && found_.cover.kernels.empty() && !found_.error) {
      give_no_verdict("used up its budget before any call could be gated; raise `calls_budget`",
                      observed);
    }
    return std::move(found_);
  }

 private:
  /// Base's Python files that hold one of the names, after `before` on its line.
  [[nodiscard]] Paths files_with(const Paths& names, const std::string& before) const {
    std::string patterns;
    for (const std::string& name : names) patterns += fmt::format("{}\\<{}\\>\n", before, name);
    const std::vector<std::string> files = split(
        git::Repository(base_.tree)
            .attempt({"grep", "--no-index", "-lzG", "-f", "-", "--", "*.py"}, {.input = patterns})
            .output,
        '\0');
    return {files.begin(), files.end()};
  }

  /// The config's, and the folder that holds each changed package.
  [[nodiscard]] std::vector<std::string> python_path() const {
    std::vector<std::string> folders = settings_.location.python_path;
    for (const record::ChangedFunction& each : change_.functions) {
      const fs::path own = fs::path(each.region.file).parent_path();
      fs::path folder = own;
      while (!folder.empty() && fs::exists(base_.tree / folder / "__init__.py")) {
        folder = folder.parent_path();
      }
      if (folder != own && !folder.empty()) add_once(folders, {folder});
    }
    return folders;
  }

  [[nodiscard]] harness::Command command_at(const harness::BuiltTree& site) const {
    const std::string& forced =
        site.side == Side::base ? request_.base_python : request_.head_python;
    harness::Command command{
        .folder = site.tree / folder_,
        .environment = build::build_environment(site, settings_.settings,
                                                !(forced + site.location.python).empty()),
        .offline = request_.offline,
        .memory_limit = harness::memory_limit_of(settings_.settings)};
    if (!fs::is_directory(command.folder)) command.folder = site.tree;
    for (const auto& [name, value] : site.environment) command.environment[name] = value;
    command.environment["PWD"] = command.folder;
    return command;
  }

  /// A program that git does not have, such as `.venv/bin/python`, is the checkout's.
  [[nodiscard]] std::string script() const {
    const fs::path program = fs::path(folder_) / command_.substr(0, command_.find(' '));
    const bool is_the_checkouts =
        command_.substr(0, command_.find(' ')).find('/') != std::string::npos &&
        !fs::exists(base_.tree / program) && fs::exists(request_.repository / program);
    return is_the_checkouts ? shell_word((request_.repository / folder_).string()) + "/" + command_
                            : command_;
  }

  /// Those named like a changed file come first, and then those that name a changed function.
  [[nodiscard]] std::vector<std::string> likely_test_files() const {
    Paths names;
    Paths stems;
    for (const record::ChangedFunction& each : change_.functions) {
      if (each.name != "<file>") names.insert(each.name.substr(0, each.name.find('.')));
      stems.insert(fs::path(each.region.file).stem());
    }
    std::vector<std::string> files;
    std::ranges::copy_if(names.empty() ? Paths{} : files_with(names, ""), std::back_inserter(files),
                         git::is_test_file);
    std::ranges::stable_partition(files, [&](const fs::path& file) {
      return std::ranges::any_of(stems, [&](const std::string& stem) {
        return file.stem().string().find(stem) != std::string::npos;
      });
    });
    return files;
  }

  record::Observed watch(const record::Outliner& outliner) {
    const std::string key = joined({request_.repository, folder_, command_}, "\n");
    const fs::path map_file = workspace_.cache().part_of(Side::base) /
                              fmt::format("tests-{:016x}.json", harness::derive(0, key));
    record::TestMap map(record::source_at(map_file), base_.tree, outliner);
    record::ChangeWatch watch{.checkout = fs::canonical(request_.repository),
                              .root = base_.tree,
                              .command = command_at(base_),
                              .files = files_,
                              .tests = map.plan_for(change_),
                              .budget_seconds = config_.calls.budget.count()};
    watch.tests.likely_files = likely_test_files();
    for (const record::ChangedFunction& each : change_.functions)
      watch.regions.push_back(each.region);
    watch.command.arguments = {"/bin/sh", "-c", script()};
    std::vector<std::string> path;
    for (const std::string& folder : python_path())
      path.push_back((base_.tree / folder).lexically_normal());
    path.push_back(watch.command.environment["PYTHONPATH"]);
    watch.command.environment["PYTHONPATH"] = joined(path, ":");

    const std::size_t spared = watch.tests.spared.size();
    progress_.begin(
        fmt::format(
            "watching base's calls of {}{}", counted(change_.functions.size(), "changed function"),
            spared == 0 ? ""
                        : fmt::format(", without {} known to reach none", counted(spared, "test"))),
        std::nullopt);
    record::Observed observed = record::observe(watch, progress_);
    observed.imported = observed.imported || watch.tests.spares_any();
    if (!observed.tests.files.empty()) {
      map.learn(observed.tests);
      write_file(map_file, map.text());
    }
    return observed;
  }

  void give_no_verdict(const std::string& what, const record::Observed& observed) {
    found_.error = {.message = fmt::format("on base, `{}` {}", command_, what),
                    .log_tail = observed.log_tail};
  }

  void judge_the_watch(const record::Observed& observed) {
    const record::TestsSeen& tests = observed.tests;
    if (observed.ran_out_of_time) {
      Paths files;
      for (const auto& [test, file] : tests.due) {
        if (!tests.finished.contains(test)) files.insert(file);
      }
      const std::string left =
          files.empty() ? "its later calls"
                        : fmt::format("{} of {}, in {}", tests.due.size() - tests.finished.size(),
                                      counted(tests.due.size(), "test"),
                                      clipped(joined({files.begin(), files.end()}, ", "), 300));
      found_.warnings.push_back(
          {.observation =
               fmt::format("The command was stopped at its budget of {}, which left out {}.",
                           wall_time(config_.calls.budget.count()), left),
           .remedy = "Raise `calls_budget` or --calls-budget. A later run skips the tests that are "
                     "known by then to reach nothing changed."});
    } else if (observed.calls.empty() && !observed.failure.empty() && tests.passed.empty()) {
      give_no_verdict(observed.failure +
                          ", and made no call to gate. It runs in a copy of what git has of base; "
                          "make anything else with `build:`",
                      observed);
    } else if (observed.calls.empty() && !observed.imported) {
      give_no_verdict(
          "imported none of the project's files; run Python without -I, -E or -S, and say where "
          "the packages lie with `python_path:`",
          observed);
    } else if (!observed.failure.empty()) {
      found_.warnings.push_back(
          {.observation = fmt::format(
               "On base the command {}. The calls that returned still count.", observed.failure)});
    }
    if (observed.lost_hook) {
      found_.warnings.push_back(
          {.observation = "A profiler took Python's profile hook, so later calls were not seen.",
           .remedy = "Run the command without it, or on Python 3.12 or later."});
    }
  }

  record::Prober::Site site_for(const harness::BuiltTree& site,
                                std::vector<record::Region> regions) const {
    const std::string& forced =
        site.side == Side::base ? request_.base_python : request_.head_python;
    harness::Command command = command_at(site);
    command.arguments = {(forced + site.location.python).empty() ? found_.python
                                                                 : site.python.string()};
    return {std::move(command), fs::canonical(site.tree), base_.tree, found_.python_path,
            std::move(regions)};
  }

  void choose_among(std::vector<record::Call> calls) {
    found_.python_path = python_path();
    for (const record::Call& call : calls) {
      if (found_.python.empty()) found_.python = call.python;
      add_once(found_.python_path, call.python_path);
    }
    std::optional<record::Prober> base;
    std::optional<record::Prober> head;
    record::Probes probes;
    if (!calls.empty()) {
      std::vector<record::Region> regions;
      for (const record::ChangedFunction& each : change_.functions) regions.push_back(each.region);
      probes.base = std::ref(base.emplace(site_for(base_, regions)));
      if (const auto site = built_head())
        probes.head = std::ref(head.emplace(site_for(*site, change_.in_head)));
      progress_.begin(fmt::format("choosing among {}", counted(calls.size(), "call")),
                      std::nullopt);
    }
    const harness::Heartbeat heartbeat([&] { progress_.tick(); });
    found_.cover =
        record::cover(change_, std::move(calls), base_.tree, probes, config_.kernels, progress_);
    // One that the build made lies in each side's own tree.
    found_.python = config::path_within(base_.tree, found_.python).value_or(found_.python);
  }

  /// The gate says why a head does not build.
  std::optional<harness::BuiltTree> built_head() {
    try {
      return workspace_.build(Side::head, head_location_, settings_.settings);
    } catch (const harness::Fault&) {
      return std::nullopt;
    }
  }

  const run::Request& request_;
  const config::Config& config_;
  const config::Kernel& settings_;
  harness::Location head_location_;
  Progress& progress_;
  git::Repository repository_;
  build::Workspace workspace_;
  std::string command_;
  /// Where it runs, from the root.
  std::string folder_;
  harness::BuiltTree base_;
  std::vector<std::string> files_;
  record::Change change_;
  CallsFound found_;
};

}  // namespace

CallsFound search_calls(const run::Request& request, const run::Configs& configs,
                        Progress& progress) {
  return CallSearch(request, configs, progress).run();
}

}  // namespace kg::workflows
