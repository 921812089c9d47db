#include "harness/workers/origins.hpp"

#include <fmt/format.h>

#include <algorithm>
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

}  // namespace

std::vector<std::string> project_files(const BuiltTree& site, const Status& status,
                                       const std::vector<fs::path>& libraries,
                                       const fs::path& gates_own) {
  std::vector<fs::path> installations{real(gates_own)};
  for (const fs::path& prefix : status.installations) installations.push_back(real(prefix));
  std::vector<fs::path> private_folders;
  for (const auto& [name, folder] : site.environment) private_folders.push_back(real(folder));
  const std::set<std::string> offered = names_offered(site);

  std::set<std::string> files;
  const auto look_at = [&](const std::string& module, const fs::path& file) {
    const auto holds_it = [&](const fs::path& folder) { return within(file, folder); };
    if (holds_it(site.tree)) {
      if (!in_a_package_folder(file)) files.insert(file.lexically_relative(site.tree));
      return;
    }
    if (std::ranges::any_of(private_folders, holds_it)) return;
    // An environment inside the checkout is no part of the project.
    const auto copy_holds_it = [&](const fs::path& copy) {
      const auto installed = [&](const fs::path& prefix) {
        return holds_it(prefix) && within(prefix, copy) && prefix != copy;
      };
      return holds_it(copy) && !in_a_package_folder(file) &&
             std::ranges::none_of(installations, installed);
    };
    const bool standard =
        std::ranges::any_of(installations, holds_it) && !in_a_package_folder(file);
    const bool shadows = offered.contains(module.substr(0, module.find('.'))) && !standard;
    if (shadows || std::ranges::any_of(site.foreign, copy_holds_it)) {
      throw Fault(Fault::Kind::wrong_code, site.side,
                  fmt::format("loaded {} from outside its own tree; commit it or make it with "
                              "`build:`, and list its folder in `python_path:`",
                              file.string()));
    }
  };
  for (const auto& [name, file] : status.modules) {
    const fs::path path = real(site.tree / file);
    if (fs::is_regular_file(path)) look_at(name, path);
  }
  for (const fs::path& library : libraries) look_at("", library);
  return {files.begin(), files.end()};
}

}  // namespace kg::harness
