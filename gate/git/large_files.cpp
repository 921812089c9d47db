#include "gate/git/large_files.hpp"

#include <fstream>

#include "gate/support/files.hpp"

namespace kg::git {

std::string pointer_in(const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  constexpr std::size_t kLongestPointer = 1024;
  constexpr std::size_t kIdLength = 64;
  constexpr std::string_view kField = "\noid sha256:";
  if (!fs::is_regular_file(fs::symlink_status(file)) || fs::file_size(file) > kLongestPointer) {
    return "";
  }
  const std::string text = read_file(file, kLongestPointer);
  const std::size_t field = text.find(kField);
  if (!text.starts_with("version https://") || field == std::string::npos) return "";
  std::string id = text.substr(field + kField.size(), kIdLength);
  const bool whole =
      id.size() == kIdLength && id.find_first_not_of("0123456789abcdef") == std::string::npos;
  return whole ? id : "";
}

std::filesystem::path contents_folder(const ObjectStore& store) {
  return store.git_folder / kg::trimmed(store.run({"rev-parse", "--git-common-dir"})) /
         store.config({"--default=lfs", "lfs.storage"}) / "objects";
}

bool fill_from(const std::filesystem::path& contents, const std::filesystem::path& pointer) {
  const std::string id = pointer_in(pointer);
  const std::ifstream content(contents / id.substr(0, 2) / id.substr(2, 2) / id, std::ios::binary);
  if (!content) return false;
  // Written in place, so that the file keeps its mode.
  if (!(std::ofstream(pointer, std::ios::binary) << content.rdbuf() << std::flush)) {
    throw std::runtime_error("cannot write " + pointer.string());
  }
  return true;
}

}  // namespace kg::git
