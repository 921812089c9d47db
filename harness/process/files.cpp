#include "harness/process/files.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace kg::harness {

std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

bool same_contents(const std::filesystem::path& one, const std::filesystem::path& other) {
  std::error_code missing;
  if (!is_regular_file(one, missing) || !is_regular_file(other, missing) ||
      file_size(one) != file_size(other)) {
    return false;
  }
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second));
}

bool is_machine_code(const std::filesystem::path& file) {
  std::string start(4, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "\177ELF";
}

}  // namespace kg::harness
