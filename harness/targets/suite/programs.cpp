#include "harness/targets/suite/programs.hpp"

#include <fstream>

namespace kg::harness {
namespace {

/// Larger ones, such as those of a torch in the tree, stay where they are.
constexpr std::uintmax_t kLargestCopied = 64 << 20;
constexpr double kShareOfCopying = 0.02;

bool is_small_program(const std::filesystem::path& file) {
  std::error_code missing;
  if (!is_regular_file(symlink_status(file, missing)) || file_size(file) > kLargestCopied) {
    return false;
  }
  std::string start(4, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "\177ELF";
}

}  // namespace

Programs::Programs(const OpenedFiles& opened) {
  for (const std::filesystem::path& path : opened.paths) {
    if (is_small_program(opened.root / path)) files_.push_back(opened.root / path);
  }
}

void Programs::renew() {
  const double began = clock_.seconds();
  if (began < next_at_) return;
  for (const std::filesystem::path& file : files_) {
    const std::filesystem::path copy = file.string() + ".kernelgate";
    // Its folder may be read-only.
    if (std::error_code refused; !copy_file(file, copy, refused)) continue;
    last_write_time(copy, last_write_time(file));
    // To rename over a file would send the copy to the disk at once.
    std::filesystem::remove(file);
    std::filesystem::rename(copy, file);
  }
  next_at_ = began + (clock_.seconds() - began) / kShareOfCopying;
}

}  // namespace kg::harness
