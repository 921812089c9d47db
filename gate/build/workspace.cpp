#include "gate/build/workspace.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <thread>

#include "gate/build/interpreter.hpp"
#include "gate/build/tools.hpp"
#include "gate/git/export.hpp"
#include "gate/git/listing.hpp"
#include "gate/git/revision_marker.hpp"
#include "harness/process/machine.hpp"
#include "harness/process/read_files.hpp"

namespace kg::build {
namespace {

namespace fs = std::filesystem;
using harness::Fault;
using harness::Side;

/// A loose kernel may import the Python files beside it.
void copy_loose(const fs::path& file, const fs::path& into) {
  fs::create_directories(into);
  for (const auto& entry : fs::directory_iterator(fs::absolute(file).parent_path())) {
    const fs::path name = entry.path().filename();
    std::error_code unreadable;
    if (name.extension() == ".py") fs::copy_file(entry.path(), into / name, unreadable);
  }
  fs::copy_file(file, into / file.filename(), fs::copy_options::overwrite_existing);
}

/// All that the outcome of a build depends on, besides the side.
std::string recipe_of(const harness::Location& location, const harness::RunSettings& settings) {
  if (location.build.empty()) return "";
  return fmt::format("{:?} {:?} {:?} {}", location.build, location.folder, location.python,
                     settings.env);
}

/// Files are stamped by a coarser clock than the one that tells the time.
fs::file_time_type stamp_of_a_new_file(const fs::path& file) {
  const auto stamp = [&] {
    std::ofstream(file).put('\n');
    return last_write_time(file);
  };
  // A later one than any that the export left.
  const fs::file_time_type before = stamp();
  while (stamp() == before) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return stamp();
}

}  // namespace

Workspace::Workspace(const run::Request& request, Progress& progress, Builds builds)
    : request_(request),
      progress_(progress),
      cache_(harness::cpu_identity()),
      kept_(builds == Builds::kept ? cache_.root() / "builds" : fs::path()),
      scratch_(kept_.is_open() ? std::optional<unsigned>(hash_value(cache_.root())) : std::nullopt),
      trees_{scratch_.path() / "base", scratch_.path() / "head"},
      servers_(library_folder(), scratch_.path() / "servers", request.offline) {
  for (const char* folder : {"servers", "base", "head", "base-tmp", "head-tmp"}) {
    fs::create_directory(scratch_.path() / folder);
  }
}

fs::path Workspace::path_of(Side side, std::size_t tree) const {
  return trees_[side] / fmt::format("{:04}", tree);
}

fs::path Workspace::tree(Side side, std::size_t number) {
  fs::path into = path_of(side, number);
  if (exported_.contains(into)) return into;
  // An export that broke off must not pass for a tree.
  harness::remove_tree(into);
  const run::Source& source = side == Side::base ? request_.base : request_.head;
  const git::Repository repository(request_.repository);
  switch (source.kind) {
    case run::Source::Kind::commit:
      pointers_[side] = git::export_commit(repository, source.revision.commit, into, needed_);
      break;
    case run::Source::Kind::working_tree:
      pointers_[side] = git::export_working_tree(repository, into, needed_);
      break;
    case run::Source::Kind::file:
      copy_loose(source.file, into);
      break;
  }
  exported_.insert(into);
  return into;
}

std::vector<std::string> Workspace::changed_files() const {
  if (request_.base.kind != run::Source::Kind::commit) return {};
  const std::set<std::string> paths =
      git::changed_paths(git::Repository(request_.repository), request_.base.revision.commit,
                         request_.head.revision.commit);
  return {paths.begin(), paths.end()};
}

harness::BuiltTree Workspace::site_of(Side side, const harness::Location& location,
                                      std::size_t tree) const {
  harness::BuiltTree site{.side = side, .tree = path_of(side, tree), .location = location};
  const std::string& forced = side == Side::base ? request_.base_python : request_.head_python;
  const fs::path checkout = request_.repository.empty() ? fs::current_path() : request_.repository;
  site.python = forced.empty() ? find_interpreter(
                                     location.python,
                                     {site.working_folder(), checkout / location.folder, checkout},
                                     location.framework)
                               : find_interpreter(forced, {fs::current_path()});
  site.environment = cache_.variables(side);
  site.environment["TMPDIR"] = trees_[side].string() + "-tmp";
  site.foreign = {trees_[other(side)]};
  if (!request_.repository.empty()) site.foreign.push_back(fs::canonical(request_.repository));
  return site;
}

void Workspace::start_early(const harness::Location& location,
                            const harness::RunSettings& settings) {
  // A build command may install into the interpreter.
  const harness::BuiltTree site = site_of(Side::head, location, 0);
  if (location.build.empty() && !site.python.empty()) servers_.serving(site, settings);
}

std::optional<Fault> Workspace::run_build(Side side, const KeptBuilds::Order& order,
                                          const harness::RunSettings& settings) {
  // Head is new with each push, and what its build reads must be seen.
  const bool keeps = side == Side::base && kept_.is_open() && settings.keep_build &&
                     request_.base.kind == run::Source::Kind::commit;
  const std::optional<std::string> key = keeps ? KeptBuilds::key_of(order) : std::nullopt;
  if (key && kept_.restore(*key, order)) return std::nullopt;
  const fs::file_time_type began = stamp_of_a_new_file(scratch_.path() / "stamp");
  const harness::Completed done = harness::run(
      order.command, {.timeout_seconds = settings.build_timeout.count(), .as_log = true});
  stretches_.push_back({began, fs::file_time_type::clock::now()});
  if (done.killed) return Fault(Fault::Kind::killed, side, done.ending, done.errors);
  if (done.code != 0)
    return Fault(Fault::Kind::died, side, "does not build: its command " + done.ending,
                 done.errors);
  if (key) kept_.keep(*key, order, began);
  return std::nullopt;
}

harness::BuiltTree Workspace::build(Side side, const harness::Location& location,
                                    const harness::RunSettings& settings) {
  const Build next{builds_[side].size()};
  Build& made = builds_[side].try_emplace(recipe_of(location, settings), next).first->second;
  const fs::path folder = tree(side, made.tree);
  if (!location.build.empty() && !made.done) {
    progress_.begin(fmt::format("building {}", name_of(side)), std::nullopt);
    harness::BuiltTree site = site_of(side, location, made.tree);
    const std::string& forced = side == Side::base ? request_.base_python : request_.head_python;
    const bool names_python = !site.python.empty() && !(forced + location.python).empty();
    const run::Source& source = side == Side::base ? request_.base : request_.head;
    if (source.kind != run::Source::Kind::file) {
      git::mark_revision(git::Repository(request_.repository), source.revision.commit, folder);
    }
    // The command may be what makes the interpreter that `python:` names.
    if (site.python.empty()) site.python = find_interpreter("", {});
    harness::Command command{.arguments = {"/bin/sh", "-e", "-c", location.build},
                             .folder = site.working_folder(),
                             .environment = build_environment(site, settings, names_python),
                             .offline = request_.offline,
                             .memory_limit = harness::memory_limit_of(settings)};
    for (const auto& [name, value] : site.environment) command.environment[name] = value;
    command.environment["PWD"] = command.folder;
    command.environment["KERNELGATE_PYTHON"] = site.python;
    command.environment["KERNELGATE_LIBRARY"] = servers_.library();
    harness::ReadWatch reads(folder, side == Side::head ? sources_ : std::set<std::string>());
    made.fault =
        run_build(side, {folder, std::move(command), {scratch_.path(), cache_.root()}}, settings);
    made.done = true;
    made.read = reads.so_far();
  }
  if (made.fault) throw Fault(*made.fault);
  harness::BuiltTree site = site_of(side, location, made.tree);
  site.read = made.read;
  // A suite has no entry, and needs an interpreter only if it names one.
  const bool wants_python =
      !(location.entry.file + location.entry.module + location.python).empty();
  if (site.python.empty() && location.library.empty() && wants_python) {
    throw Fault(Fault::Kind::no_worker, side,
                fmt::format("has no interpreter{}; name one that has torch or NumPy with `python:`",
                            location.python.empty() ? "" : " " + location.python));
  }
  return site;
}

}  // namespace kg::build
