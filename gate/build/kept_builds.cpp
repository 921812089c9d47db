#include "gate/build/kept_builds.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <functional>

#include "gate/build/surroundings.hpp"
#include "harness/process/files.hpp"
#include "harness/process/scratch.hpp"

namespace kg::build {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMostBytesOfABuild = std::uintmax_t{1} << 30;
constexpr std::uintmax_t kMostBytesKept = 2 * kMostBytesOfABuild;
constexpr std::size_t kMostBuildsKept = 64;

/// These differ from one shell or job to the next, and no build goes by them.
bool is_incidental(const std::string& variable) {
  constexpr std::array kNames{
      "_",        "OLDPWD",        "SHLVL",          "SYSTEMD_EXEC_PID",
      "HOSTNAME", "INVOCATION_ID", "JOURNAL_STREAM", "TORCH_COMPILE_CACHE_KEY_TAG"};
  return variable.starts_with("RUNNER_") || std::ranges::count(kNames, variable) > 0;
}

struct Digest {
  std::size_t hash = 0;
  std::uintmax_t bytes = 0;
};

/// Of all but `.git`, which each run makes anew. Nothing if that is too much, or holds what cannot
/// be copied.
std::optional<Digest> digest_of(const fs::path& tree, Surroundings* surroundings = nullptr) {
  Digest digest;
  for (fs::recursive_directory_iterator entry(tree), end; entry != end; ++entry) {
    if (entry.depth() == 0 && entry->path().filename() == ".git") {
      entry.disable_recursion_pending();
      continue;
    }
    const fs::file_status status = entry->symlink_status();
    if (is_regular_file(status)) digest.bytes += entry->file_size();
    if (is_other(status) || digest.bytes > kMostBytesOfABuild) return std::nullopt;
    const std::string contents = is_symlink(status)     ? read_symlink(entry->path()).string()
                                 : is_directory(status) ? ""
                                                        : harness::contents_of(entry->path());
    if (surroundings != nullptr) surroundings->add_named_in(contents);
    digest.hash += std::hash<std::string>()(
        fmt::format("{} {} {}", entry->path().native().substr(tree.native().size()),
                    static_cast<int>(status.permissions() & fs::perms::owner_all),
                    std::hash<std::string>()(contents)));
  }
  return digest;
}

void copy_tree(const fs::path& from, const fs::path& into) {
  harness::remove_tree(into);
  fs::create_directories(into);
  for (const fs::path& entry : fs::directory_iterator(from)) {
    if (entry.filename() == ".git") continue;
    fs::copy(entry, into / entry.filename(),
             fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  }
}

std::size_t seal_of(const std::string& key, const Digest& tree, const std::string& surroundings) {
  return std::hash<std::string>()(fmt::format("{} {} {}", key, tree.hash, surroundings));
}

}  // namespace

KeptBuilds::KeptBuilds(fs::path folder) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  const std::string name = folder_.string() + ".lock";
  harness::Descriptor lock(open(name.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666), name.c_str());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return;
  lock_ = std::move(lock);
  std::ifstream list(folder_ / "list");
  for (Entry entry; list >> entry.key >> entry.seal >> entry.bytes;) entries_.push_back(entry);
  harness::remove_tree(folder_ / "list");
}

KeptBuilds::~KeptBuilds() {
  if (!is_open()) return;
  std::string list;
  std::set<fs::path> listed;
  std::uintmax_t bytes = 0;
  for (const Entry& entry : entries_) {
    bytes += entry.bytes;
    if (bytes > kMostBytesKept || listed.size() == kMostBuildsKept) break;
    list += fmt::format("{} {} {}\n", entry.key, entry.seal, entry.bytes);
    listed.insert(entry.key);
  }
  std::error_code error;
  // What is not listed is removed, so a link must not lead that elsewhere.
  if (is_symlink(folder_, error)) return;
  for (fs::directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    if (!listed.contains(entry->path().filename())) harness::remove_tree(entry->path());
  }
  std::ofstream(folder_ / "list") << list;
}

std::optional<std::string> KeptBuilds::key_of(const Order& order) {
  const std::optional<Digest> sources = digest_of(order.tree);
  if (!sources) return std::nullopt;
  harness::Environment environment = order.command.environment;
  std::erase_if(environment, [](const auto& each) { return is_incidental(each.first); });
  // A build may ask git for its version.
  const std::string revision = harness::contents_of(order.tree / ".git/HEAD") +
                               harness::contents_of(order.tree / ".git/packed-refs");
  return fmt::format(
      "{:016x}", std::hash<std::string>()(
                     fmt::format("{} {} {} {} {} {}", order.tree.native(), sources->hash, revision,
                                 order.command.arguments, order.command.offline, environment)));
}

bool KeptBuilds::restore(const std::string& key, const Order& order) {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) return false;
  const std::string surroundings = harness::contents_of(folder_ / key / "surroundings");
  if (!Surroundings::is_unchanged(surroundings)) return false;
  const fs::path copy = order.tree.string() + "-kept";
  try {
    // The copy is what will run, so the copy is what must hold.
    copy_tree(folder_ / key / "tree", copy);
    const std::optional<Digest> digest = digest_of(copy);
    if (!digest || seal_of(key, *digest, surroundings) != entry->seal) return false;
    // All alike, so that `make` finds nothing to do.
    const fs::file_time_type now = last_write_time(copy);
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(copy)) {
      if (!file.is_symlink()) last_write_time(file.path(), now);
    }
  } catch (const fs::filesystem_error&) {
    return false;
  }
  if (exists(order.tree / ".git")) fs::rename(order.tree / ".git", copy / ".git");
  harness::remove_tree(order.tree);
  fs::rename(copy, order.tree);
  std::rotate(entries_.begin(), entry, entry + 1);
  return true;
}

void KeptBuilds::keep(const std::string& key, const Order& order, fs::file_time_type began) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
  try {
    // What it left beside its tree, in TMPDIR or among torch's extensions may be a part of it.
    const harness::Environment& environment = order.command.environment;
    for (const fs::path& folder : {order.tree.parent_path(), fs::path(environment.at("TMPDIR")),
                                   fs::path(environment.at("TORCH_EXTENSIONS_DIR"))}) {
      std::error_code missing;
      for (const fs::path& entry : fs::directory_iterator(folder, missing)) {
        if (!entry.native().starts_with(order.tree.native()) && last_write_time(entry) >= began)
          return;
      }
    }
    Surroundings surroundings(order.own);
    surroundings.add_tools(order.command.arguments.back(), environment);
    const std::optional<Digest> digest = digest_of(order.tree, &surroundings);
    const std::optional<std::string> description =
        digest ? surroundings.describe(began) : std::nullopt;
    if (!description) return;
    harness::remove_tree(folder_ / key);
    copy_tree(order.tree, folder_ / key / "tree");
    std::ofstream(folder_ / key / "surroundings") << *description;
    entries_.insert(entries_.begin(), {key, seal_of(key, *digest, *description), digest->bytes});
  } catch (const fs::filesystem_error&) {
    // A full disk or an unreadable file costs only the next run's time.
    return;
  }
}

}  // namespace kg::build
