#include "harness/targets/kernel/change.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace kg::harness {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

/// How a file can bear on a kernel.
enum class Bearing {
  /// By running, which is traced.
  python,
  /// Through the libraries made of it, which are compared.
  compiled,
  /// Only by being opened.
  prose,
  unknown,
};

Bearing bearing_of(const fs::path& file) {
  const auto among = [](const fs::path& part, std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, part.native()) > 0;
  };
  if (among(file.filename(), {"setup.py", "conanfile.py"})) return Bearing::unknown;
  if (file.extension() == ".py") return Bearing::python;
  if (among(file.extension(), {".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hh", ".hpp", ".cuh"})) {
    return Bearing::compiled;
  }
  const bool prose = among(file.extension(), {".md", ".rst", ".adoc", ".pyi"}) ||
                     among(*file.begin(), {"doc", "docs"}) ||
                     among(file.filename(),
                           {"README", "LICENSE", "NOTICE", "AUTHORS", "CODEOWNERS", ".gitignore"});
  return prose ? Bearing::prose : Bearing::unknown;
}

std::string bytes_in(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

/// One source built in two folders gives libraries that differ in those folders' names, and in the
/// digest that the linker takes of them.
std::string without_build_marks(std::string library, const BuiltTree& site) {
  const auto blank = [&](std::string_view mark, std::size_t more) {
    for (std::size_t at = 0; (at = library.find(mark, at)) != std::string::npos; ++at) {
      const std::size_t size = std::min(mark.size() + more, library.size() - at);
      library.replace(at, size, size, '\0');
    }
  };
  constexpr std::size_t kBuildIdBytes = 20;
  blank("\4\0\0\0\x14\0\0\0\3\0\0\0GNU\0"sv, kBuildIdBytes);
  blank(site.tree.native(), 0);
  return library;
}

/// Each library by a name that both sides would give it.
std::map<std::string, fs::path> by_shared_name(const BuiltTree& site, const Usage& used) {
  Environment folders = site.environment;
  folders[""] = site.tree;
  std::map<std::string, fs::path> named;
  for (const fs::path& library : used.libraries) {
    std::string name = library;
    for (const auto& [variable, folder] : folders) {
      if (!library.native().starts_with(folder + "/")) continue;
      name = (variable.empty() ? "" : "$" + variable + "/") +
             library.native().substr(folder.size() + 1);
    }
    named[name] = library;
  }
  return named;
}

bool compiles_as_it_runs(const Usage& used) {
  return std::ranges::any_of(used.libraries, [](const fs::path& library) {
    return library.filename().native().starts_with("libnvrtc");
  });
}

std::string module_name_of(const fs::path& file) {
  return file.stem() == "__init__" ? file.parent_path().filename() : file.stem();
}

}  // namespace

std::vector<std::string> TreeChange::python_files() const {
  std::vector<std::string> found;
  std::ranges::copy_if(files_, std::back_inserter(found),
                       [](const std::string& file) { return bearing_of(file) == Bearing::python; });
  return found;
}

bool TreeChange::differs(const PerSide<BuiltTree>& sites, const std::string& file) {
  return differs(sites, PerSide{sites.base.tree / file, sites.head.tree / file});
}

bool TreeChange::differs(const PerSide<BuiltTree>& sites, const PerSide<fs::path>& files) {
  if (files.base == files.head) return false;
  const std::scoped_lock lock(mutex_);
  const auto [known, is_new] = compared_.try_emplace({files.base, sites.base.location.build}, true);
  if (!is_new) return known->second;
  std::error_code error;
  if (!fs::is_regular_file(files.base, error) || !fs::is_regular_file(files.head, error)) {
    return known->second = fs::exists(files.base, error) || fs::exists(files.head, error);
  }
  if (fs::file_size(files.base, error) != fs::file_size(files.head, error)) return true;
  std::string base = bytes_in(files.base);
  std::string head = bytes_in(files.head);
  if (base.starts_with("\177ELF")) {
    base = without_build_marks(std::move(base), sites.base);
    head = without_build_marks(std::move(head), sites.head);
  }
  return known->second = base != head;
}

std::optional<std::string> TreeChange::reaching_any(const PerSide<BuiltTree>& sites) {
  if (sites.base.python != sites.head.python) return "the interpreter";
  if (sites.base.location != sites.head.location) return "the kernel's place or its `build`";
  for (const std::string& file : files_) {
    const Bearing bearing = bearing_of(file);
    const bool is_build_script =
        bearing == Bearing::python &&
        sites.base.location.build.find(fs::path(file).filename()) != std::string::npos;
    // A submodule is a folder, and is named only if it moved.
    if ((bearing == Bearing::unknown || is_build_script) && differs(sites, file)) return file;
  }
  return std::nullopt;
}

std::optional<std::string> TreeChange::reaching(const PerSide<BuiltTree>& sites,
                                                const PerSide<Usage>& used) {
  if (auto found = in_python(sites, used)) return found;
  if (auto found = in_libraries(sites, used)) return found;
  for (const Side side : kSides) {
    const Usage& own = used[side];
    for (const std::string& file : own.opened) {
      const fs::path path(file);
      if (own.sources.contains(file) || path.parent_path().filename() == "__pycache__") continue;
      if (!fs::is_directory(sites[side].tree / path) && differs(sites, file)) return file;
    }
    for (const std::string& file : files_) {
      const Bearing bearing = bearing_of(file);
      const bool may_use = (own.runs_programs && bearing != Bearing::prose) ||
                           (bearing == Bearing::compiled && compiles_as_it_runs(own)) ||
                           (bearing == Bearing::python && !own.sources.contains(file) &&
                            own.imports.contains(module_name_of(file)));
      if (may_use && differs(sites, file)) return file;
    }
  }
  return std::nullopt;
}

std::optional<std::string> TreeChange::in_python(const PerSide<BuiltTree>& sites,
                                                 const PerSide<Usage>& used) {
  for (const Side side : kSides) {
    for (const std::string& file : used[side].sources) {
      if (!used[other(side)].sources.contains(file)) return "the import of " + file;
    }
  }
  for (const std::string& file : used.base.sources) {
    if (!differs(sites, file)) continue;
    const auto base = used.base.outlines.find(file);
    const auto head = used.head.outlines.find(file);
    // Without an outline, it is a file that a build made.
    if (base == used.base.outlines.end() || head == used.head.outlines.end()) return file;
    if (base->second.frame != head->second.frame) return "what " + file + " does on import";
    const auto [in_base, in_head] = std::ranges::mismatch(base->second.used, head->second.used);
    if (in_head != head->second.used.end()) return "`" + in_head->first + "` in " + file;
    if (in_base != base->second.used.end()) return "`" + in_base->first + "` in " + file;
  }
  return std::nullopt;
}

std::optional<std::string> TreeChange::in_libraries(const PerSide<BuiltTree>& sites,
                                                    const PerSide<Usage>& used) {
  const PerSide named{by_shared_name(sites.base, used.base), by_shared_name(sites.head, used.head)};
  for (const Side side : kSides) {
    for (const auto& [name, library] : named[side]) {
      if (!named[other(side)].contains(name) ||
          differs(sites, PerSide{named.base.at(name), named.head.at(name)})) {
        return name;
      }
    }
  }
  return std::nullopt;
}

}  // namespace kg::harness
