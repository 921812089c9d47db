#include "gate/build/surroundings.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>

#include "gate/support/text.hpp"
#include "harness/process/files.hpp"

namespace kg::build {
namespace {

namespace fs = std::filesystem;
using Depth = Surroundings::Depth;

constexpr int kMostWatchedInAFolder = 50'000;
/// Up to here a file is known by its bytes, since CI installs the same ones anew for every job.
constexpr off_t kLargestReadWhole = 64 << 10;
constexpr std::string_view kDebianPackages = "/var/lib/dpkg/status";

bool is_in_path(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("/._+-@").find(letter) != std::string_view::npos;
}

bool lies_below(std::string_view path, std::initializer_list<std::string_view> folders) {
  return std::ranges::any_of(folders, [&](std::string_view folder) {
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
  });
}

/// The list of installed packages answers for these.
bool is_the_systems(const std::string& path) {
  return lies_below(path, {"/usr", "/lib", "/lib64", "/bin", "/sbin"}) &&
         !lies_below(path, {"/usr/local"});
}

/// Of a file, or of what counts in a folder.
struct Stamp {
  std::size_t hash = 0;
  std::chrono::nanoseconds newest{0};
  int files = 0;

  void add(const std::string& path, Depth depth) {
    struct stat facts{};
    std::string text = path;
    if (stat(path.c_str(), &facts) == 0) {
      const auto written = std::chrono::seconds(facts.st_mtim.tv_sec) +
                           std::chrono::nanoseconds(facts.st_mtim.tv_nsec);
      newest = std::max(newest, written);
      const bool is_read =
          path == kDebianPackages ||
          (depth == Depth::files && !is_the_systems(path) && facts.st_size <= kLargestReadWhole);
      text += '\n';
      if (S_ISREG(facts.st_mode) && depth != Depth::names) {
        text += is_read ? harness::contents_of(path)
                        : fmt::format("{} {}", facts.st_size, written.count());
      }
    }
    // A sum, since a folder lists its files in any order.
    hash += std::hash<std::string>()(text);
    ++files;
  }
};

Stamp stamp_of(const std::string& path, Depth depth) {
  Stamp stamp;
  stamp.add(path, depth);
  std::error_code unreadable;
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::skip_permission_denied, unreadable),
       end;
       entry != end && stamp.files <= kMostWatchedInAFolder; entry.increment(unreadable)) {
    const fs::path name = entry->path().filename();
    const bool counts = name != ".git" && name != "__pycache__";
    if (counts) stamp.add(entry->path(), depth);
    if (!counts || depth != Depth::everything) entry.disable_recursion_pending();
  }
  return stamp;
}

std::string with_variables_filled_in(std::string command, const harness::Environment& environment) {
  // From the last, so that $CC does not take the start of $CCACHE_DIR.
  for (auto each = environment.rbegin(); each != environment.rend(); ++each) {
    command = replaced(replaced(std::move(command), "${" + each->first + "}", each->second),
                       "$" + each->first, each->second);
  }
  std::erase_if(command, [](char letter) { return letter == '"' || letter == '\''; });
  return environment.contains("HOME") ? replaced(command, "~/", environment.at("HOME") + "/")
                                      : command;
}

}  // namespace

void Surroundings::add(const fs::path& path, Depth depth) {
  const std::string name = path.lexically_normal();
  const auto holds_it = [&](const fs::path& folder) { return lies_below(name, {folder.native()}); };
  if (!path.is_absolute() || name == "/" || lies_below(name, {"/proc", "/sys", "/dev"}) ||
      std::ranges::any_of(own_, holds_it)) {
    return;
  }
  watched_[name] = std::max(watched_[name], depth);
}

void Surroundings::add_folder(const fs::path& folder) {
  std::error_code unreadable;
  if (exists(folder / "conda-meta", unreadable)) return add(folder / "conda-meta", Depth::names);
  const bool is_tree = is_directory(folder, unreadable) && !is_the_systems(folder);
  add(folder, is_tree ? Depth::everything : Depth::files);
}

void Surroundings::scan(std::string_view text, bool whole) {
  for (std::size_t at = 0, end = 0; (at = text.find('/', end)) != text.npos;) {
    for (end = at; end < text.size() && is_in_path(text[end]);) ++end;
    std::string_view before = text.substr(0, at);
    const bool is_searched = before.ends_with("-I") || before.ends_with("-L");
    if (!is_searched && !before.empty() && is_in_path(before.back())) continue;
    const std::string_view path = text.substr(at, end - at);
    while (before.ends_with(' ')) before.remove_suffix(1);
    if (before.ends_with(">>")) logs_.emplace(path);
    if (whole) {
      add_folder(path);
    } else if (path.rfind('/') > 1 && !path.starts_with("//") &&
               !lies_below(path, {"/etc", "/var", "/run"}) && scanned_.emplace(path).second) {
      std::error_code unreadable;
      if (is_searched || path.ends_with("/include") || fs::is_regular_file(path, unreadable))
        add_folder(path);
    }
  }
}

void Surroundings::add_tools(const std::string& command, const harness::Environment& environment) {
  const auto value_of = [&](const char* name) {
    return environment.contains(name) ? environment.at(name) : "";
  };
  const std::string text = with_variables_filled_in(command, environment);
  scan(text, true);
  for (const auto& [name, value] : environment) {
    if (name != "PATH") scan(value, name.ends_with("PATH") || name.ends_with("FLAGS"));
  }
  std::vector<std::string> programs{"cc", "c++", "gcc", "g++", "clang", "clang++"};
  std::istringstream words(joined({text, value_of("CC"), value_of("CXX")}, " "));
  for (std::string word; words >> word;) programs.push_back(word);
  std::error_code unreadable;
  for (const fs::path folder : split(value_of("PATH"), ':')) {
    add(folder, Depth::files);
    add(folder / "../conda-meta", Depth::names);
    // A compiler may be a script that calls the real one.
    for (const std::string& program : programs) {
      if (fs::file_size(folder / program, unreadable) <= kLargestReadWhole)
        add_named_in(harness::contents_of(folder / program));
    }
  }
  const fs::path home = value_of("HOME");
  for (const fs::path& prefix :
       {fs::path(value_of("KERNELGATE_PYTHON")).parent_path().parent_path(), home / ".local",
        fs::path("/usr/local")}) {
    for (const fs::path& version : fs::directory_iterator(prefix / "lib", unreadable)) {
      if (!version.filename().string().starts_with("python")) continue;
      for (const char* packages : {"site-packages", "dist-packages"}) {
        add(version / packages, Depth::names);
      }
    }
  }
  add("/usr/local/include", Depth::everything);
  for (const fs::path& place :
       {fs::path(kDebianPackages), fs::path("/var/lib/rpm"), fs::path("/lib/apk/db"),
        fs::path("/var/lib/pacman/local"), fs::path("/usr/local/lib"),
        home / ".rustup/settings.toml", home / ".rustup/update-hashes"}) {
    add(place, Depth::files);
  }
}

std::optional<std::string> Surroundings::describe(fs::file_time_type began) const {
  std::string description;
  for (const auto& [path, depth] : watched_) {
    if (logs_.contains(path)) continue;
    const Stamp stamp = stamp_of(path, depth);
    if (stamp.files > kMostWatchedInAFolder || path.find('\n') != path.npos ||
        stamp.newest >= std::chrono::file_clock::to_sys(began).time_since_epoch()) {
      return std::nullopt;
    }
    description += fmt::format("{} {} {}\n", stamp.hash, static_cast<int>(depth), path);
  }
  return description;
}

bool Surroundings::is_unchanged(const std::string& description) {
  std::istringstream lines(description);
  std::size_t hash = 0;
  int depth = 0;
  for (std::string path; lines >> hash >> depth >> std::ws && std::getline(lines, path);) {
    if (stamp_of(path, static_cast<Depth>(depth)).hash != hash) return false;
  }
  return true;
}

}  // namespace kg::build
