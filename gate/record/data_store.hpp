#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace kg::record {

/// The data files of one recording. None replaces a file, and those that are not kept are removed
/// with this object, as are the folders that it made for them.
class DataStore {
 public:
  explicit DataStore(std::filesystem::path root) : root_(std::move(root)) {}
  DataStore(const DataStore&) = delete;
  DataStore& operator=(const DataStore&) = delete;
  ~DataStore();

  /// As StoreData. Nothing is written yet.
  std::string add(const std::string& stem, const std::string& values);
  /// The content of each file that is not there yet, by its path.
  [[nodiscard]] const std::map<std::string, std::string>& new_files() const { return files_; }
  void write();
  void keep(const std::set<std::string>& paths) { kept_.insert(paths.begin(), paths.end()); }

 private:
  std::filesystem::path root_;
  std::map<std::string, std::string> files_;
  /// The files and folders that were not there before.
  std::set<std::string> made_;
  std::set<std::string> kept_;
};

}  // namespace kg::record
