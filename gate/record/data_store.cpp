#include "gate/record/data_store.hpp"

#include <fmt/format.h>

#include <ranges>

#include "gate/support/files.hpp"

namespace kg::record {

namespace fs = std::filesystem;

DataStore::~DataStore() {
  // What a folder holds sorts after it, and so goes first.
  for (const std::string& path : made_ | std::views::reverse) {
    std::error_code not_empty;
    if (!kept_.contains(path)) fs::remove(root_ / path, not_empty);
  }
}

std::string DataStore::add(const std::string& stem, const std::string& values) {
  const std::string text = values + "\n";
  for (int number = 1;; ++number) {
    std::string path = number == 1 ? stem + ".json" : fmt::format("{}-{}.json", stem, number);
    const fs::path file = root_ / path;
    const bool fits = !fs::exists(fs::symlink_status(file))
                          ? files_.emplace(path, text).first->second == text
                          : fs::is_regular_file(file) && fs::file_size(file) == text.size() &&
                                read_file(file, text.size()) == text;
    if (fits) return path;
  }
}

void DataStore::write() {
  for (const auto& [path, text] : files_) {
    for (fs::path each = path; !fs::exists(fs::symlink_status(root_ / each));
         each = each.parent_path()) {
      made_.insert(each);
    }
    write_file(root_ / path, text);
  }
}

}  // namespace kg::record
