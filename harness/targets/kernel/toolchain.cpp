#include "harness/targets/kernel/toolchain.hpp"

#include <elf.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include "harness/process/files.hpp"
#include "harness/process/machine.hpp"

namespace kg::harness {
namespace {

constexpr std::size_t kLongestSignatures = 512;

/// Zeros where the file has ended.
std::string bytes_in(std::ifstream& file, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  file.clear();
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(bytes.data(), static_cast<std::streamsize>(count));
  return bytes;
}

template <typename Record>
Record record_in(std::ifstream& file, std::uint64_t offset) {
  Record record{};
  std::memcpy(&record, bytes_in(file, offset, sizeof(Record)).data(), sizeof(Record));
  return record;
}

/// Each tool's name and version, with a zero after each.
std::string comment_section_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (bytes_in(file, 0, SELFMAG) != ELFMAG) return "";
  const auto header = record_in<Elf64_Ehdr>(file, 0);
  const auto section = [&](std::size_t index) {
    return record_in<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const std::uint64_t names = section(header.e_shstrndx).sh_offset;
  const std::string wanted = std::string(".comment") + '\0';
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr found = section(index);
    if (bytes_in(file, names + found.sh_name, wanted.size()) == wanted) {
      return bytes_in(file, found.sh_offset, std::min(found.sh_size, kLongestSignatures));
    }
  }
  return "";
}

}  // namespace

std::string compilers_of(const std::filesystem::path& tree, const std::vector<std::string>& files) {
  std::set<std::string> compilers;
  for (const std::string& file : files) {
    std::istringstream section(comment_section_of(tree / file));
    for (std::string tool; std::getline(section, tool, '\0');) {
      if (tool.starts_with("GCC: ")) tool.erase(3, 1);
      if (!tool.empty() && !tool.starts_with("Linker")) compilers.insert(tool);
    }
  }
  return fmt::to_string(fmt::join(compilers, " and "));
}

std::string openmp_of(pid_t process, const std::filesystem::path& tree) {
  std::set<std::string> runtimes;
  for (const std::filesystem::path& file : mapped_libraries(process)) {
    const std::string name = file.filename();
    if (name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp")) {
      const std::filesystem::path inside = file.lexically_relative(tree);
      runtimes.insert(*inside.begin() == ".." ? file : inside);
    }
  }
  return fmt::to_string(fmt::join(runtimes, " and "));
}

}  // namespace kg::harness
