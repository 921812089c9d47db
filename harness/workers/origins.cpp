#include "harness/workers/origins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace kg::harness {
namespace {

namespace fs = std::filesystem;

fs::path real(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(path, error);
  return error ? path : resolved;
}

bool within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

bool in_a_package_folder(const fs::path& file) {
  return std::ranges::any_of(file, [](const fs::path& part) {
    return part == "site-packages" || part == "dist-packages";
  });
}

/// The top-level modules and packages that the tree offers.
std::set<std::string> names_offered(const BuiltTree& site) {
  std::set<std::string> names;
  for (const std::string& folder : site.location.python_path) {
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(site.tree / folder, error)) {
      const fs::path& path = entry.path();
      if (path.extension() == ".py" || fs::exists(path / "__init__.py", error)) {
        names.insert(path.stem());
      }
    }
  }
  return names;
}

std::vector<fs::path> own_folders(const BuiltTree& site) {
  std::vector<fs::path> folders{site.tree};
  for (const auto& [name, folder] : site.environment) folders.push_back(real(folder));
  return folders;
}

/// An environment inside the checkout is no part of the project.
bool in_an_environment(const fs::path& file, const fs::path& copy) {
  for (fs::path folder = file.parent_path(); folder != copy; folder = folder.parent_path()) {
    if (exists(folder / "pyvenv.cfg") || exists(folder / "conda-meta")) return true;
  }
  return in_a_package_folder(file);
}

bool has_line_with(const fs::path& file, const std::string& text) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(text) != std::string::npos) return true;
  }
  return false;
}

/// Tells the project's own code, which a build has installed for all, from what it only fetched.
class Installs {
 public:
  explicit Installs(const std::vector<Stretch>& builds) : builds_(builds) {}

  bool holds(const fs::path& file) { return is_a_builds(file) && !was_fetched(file); }

 private:
  [[nodiscard]] bool is_a_builds(const fs::path& file) const {
    std::error_code missing;
    const auto written = builds_.empty() ? fs::file_time_type() : last_write_time(file, missing);
    return std::ranges::any_of(builds_, [&](const Stretch& build) {
      return build.from <= written && written <= build.to;
    });
  }

  /// pip lists each package's files, and marks those packages that came from a folder.
  bool was_fetched(const fs::path& file) {
    for (fs::path folder = file.parent_path(); folder.has_relative_path();
         folder = folder.parent_path()) {
      if (!listed_.insert(folder).second) continue;
      std::error_code unreadable;
      for (const fs::path& package : fs::directory_iterator(folder, unreadable)) {
        if (package.extension() != ".dist-info") continue;
        if (has_line_with(package / "direct_url.json", "\"file://")) continue;
        std::ifstream record(package / "RECORD");
        for (std::string line; std::getline(record, line);) {
          fetched_.insert((folder / line.substr(0, line.find(','))).lexically_normal());
        }
      }
    }
    return fetched_.contains(file);
  }

  const std::vector<Stretch>& builds_;
  std::set<fs::path> listed_;
  std::set<fs::path> fetched_;
};

}  // namespace

std::vector<std::string> project_files(const BuiltTree& site, const Status& status,
                                       const std::vector<fs::path>& libraries,
                                       const fs::path& gates_own) {
  std::vector<fs::path> installations{real(gates_own)};
  for (const fs::path& prefix : status.installations) installations.push_back(real(prefix));
  const std::set<std::string> offered = names_offered(site);
  const std::vector<fs::path> own = own_folders(site);
  Installs installs(site.builds);

  std::set<std::string> files;
  const auto look_at = [&](const std::string& module, const fs::path& file) {
    const auto holds_it = [&](const fs::path& folder) { return within(file, folder); };
    const auto refuse = [&](const std::string& why) {
      throw Fault(Fault::Kind::wrong_code, site.side, "loaded " + file.string() + why);
    };
    if (holds_it(site.tree) && !in_a_package_folder(file)) {
      files.insert(file.lexically_relative(site.tree));
    }
    if (std::ranges::any_of(own, holds_it)) return;
    const auto copy_holds_it = [&](const fs::path& copy) {
      const auto installed = [&](const fs::path& prefix) {
        return holds_it(prefix) && within(prefix, copy) && prefix != copy;
      };
      return holds_it(copy) && !in_an_environment(file, copy) &&
             std::ranges::none_of(installations, installed);
    };
    const bool standard =
        std::ranges::any_of(installations, holds_it) && !in_a_package_folder(file);
    if (installs.holds(file)) {
      refuse(
          ", which a build installed where both sides find it; build inside the tree, as `pip "
          "install --target .site .` does with `python_path: [.site]`");
    }
    if (const auto changed = site.changed_modules.find(module);
        changed != site.changed_modules.end() && !standard) {
      refuse(fmt::format(", and not its own {}; list the folder of that package in `python_path:`",
                         changed->second));
    }
    const bool shadows = offered.contains(module.substr(0, module.find('.'))) && !standard;
    if (shadows || std::ranges::any_of(site.foreign, copy_holds_it)) {
      refuse(
          " from outside its own tree; commit it or make it with `build:`, and list its folder in "
          "`python_path:`");
    }
  };
  for (const auto& [name, file] : status.modules) {
    const fs::path path = real(site.tree / file);
    if (fs::is_regular_file(path)) look_at(name, path);
  }
  for (const fs::path& library : libraries) look_at("", library);
  return {files.begin(), files.end()};
}

bool has_own_module(const BuiltTree& site, const Status& status) {
  const std::vector<fs::path> own = own_folders(site);
  return std::ranges::any_of(status.modules, [&](const auto& module) {
    const fs::path file = real(site.tree / module.second);
    return is_regular_file(file) &&
           std::ranges::any_of(own, [&](const fs::path& folder) { return within(file, folder); });
  });
}

std::map<std::string, std::string> modules_of(const std::vector<std::string>& changed,
                                              const fs::path& tree) {
  std::map<std::string, std::string> modules;
  for (const fs::path file : changed) {
    if (file.extension() != ".py" && file.extension() != ".pyx") continue;
    std::string module = file.stem() == "__init__" ? "" : "." + file.stem().string();
    fs::path folder = file.parent_path();
    for (; !folder.empty() && exists(tree / folder / "__init__.py");
         folder = folder.parent_path()) {
      module.insert(0, "." + folder.filename().string());
    }
    if (folder != file.parent_path()) modules[module.substr(1)] = file;
  }
  return modules;
}

}  // namespace kg::harness
