#include "gate/record/data_store.hpp"

#include <fmt/format.h>

#include "gate/support/files.hpp"

namespace kg::record {

namespace fs = std::filesystem;

DataStore::~DataStore() {
  for (const std::string& path : written_) {
    if (kept_.contains(path)) continue;
    // The file, and then each folder that this leaves empty.
    std::error_code not_empty;
    for (fs::path each = path; !each.empty() && fs::remove(root_ / each, not_empty);) {
      each = each.parent_path();
    }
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
    write_file(root_ / path, text);
    written_.insert(path);
  }
}

}  // namespace kg::record
