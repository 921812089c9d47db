#pragma once

#include <link.h>

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace kg::harness::native {

/// A program or shared library as it lies in this process.
class LoadedObject {
 public:
  static std::vector<LoadedObject> all();

  /// As the loader found it. Empty for the program.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] bool contains(std::uintptr_t address) const;
  /// The sonames that it was linked against.
  [[nodiscard]] std::vector<const char*> needed() const;

  /// A place that the loader filled with a symbol's address, plus `addend`.
  struct Reference {
    const char* symbol = nullptr;
    std::uintptr_t* slot = nullptr;
    std::uintptr_t addend = 0;
  };
  [[nodiscard]] std::vector<Reference> references() const;
  void redirect(const Reference& reference, std::uintptr_t target) const;

 private:
  explicit LoadedObject(const dl_phdr_info& info);
  [[nodiscard]] std::vector<std::uintptr_t> entries(std::int64_t tag) const;
  [[nodiscard]] std::uintptr_t entry(std::int64_t tag) const;

  std::filesystem::path file_;
  std::uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
};

}  // namespace kg::harness::native
