#include "harness/targets/kernel/machine_code.hpp"

#include <cxxabi.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "harness/model/random.hpp"
#include "harness/process/files.hpp"

namespace kg::harness {
namespace {

/// Empty where the bytes have ended.
std::string_view slice_of(std::string_view bytes, std::uint64_t at, std::uint64_t size) {
  return at < bytes.size() ? bytes.substr(at, size) : std::string_view();
}

template <typename Plain>
Plain plain_at(std::string_view bytes, std::uint64_t at) {
  Plain value{};
  const std::string_view found = slice_of(bytes, at, sizeof value);
  if (found.size() == sizeof value) std::memcpy(&value, found.data(), found.size());
  return value;
}

struct ElfSection {
  std::string name;
  Elf64_Shdr header;
  std::string_view bytes;
};

std::vector<ElfSection> sections_of(std::string_view elf) {
  std::vector<ElfSection> sections;
  if (!elf.starts_with(ELFMAG)) return sections;
  const auto top = plain_at<Elf64_Ehdr>(elf, 0);
  const auto header = [&](std::size_t index) {
    return plain_at<Elf64_Shdr>(elf, top.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (std::size_t index = 0; index < top.e_shnum; ++index) {
    const Elf64_Shdr found = header(index);
    const auto name = slice_of(elf, header(top.e_shstrndx).sh_offset + found.sh_name, elf.size());
    sections.push_back(
        {std::string(name.substr(0, name.find('\0'))), found,
         slice_of(elf, found.sh_offset, found.sh_type == SHT_NOBITS ? 0 : found.sh_size)});
  }
  return sections;
}

void mix_in(std::uint64_t& digest, const ElfSection& section) {
  digest = derive(digest + section.header.sh_size, section.bytes);
}

/// Instructions have 128 bits from sm_70 on. These fields are the same up to sm_121.
void count_instructions(std::string_view text, CodeCounts& counts) {
  enum : std::uint64_t { kLoad = 0x181, kLocalLoad = 0x183, kStore = 0x186, kLocalStore = 0x187 };
  enum : std::uint64_t { kDoubleProduct = 0x28, kDoubleSum = 0x29, kDoubleFma = 0x2b };
  constexpr std::uint64_t kWidthOf64Bits = 5;
  for (std::size_t at = 0; at < text.size(); at += 16) {
    const std::uint64_t opcode = plain_at<std::uint64_t>(text, at) & 0x1ff;
    const std::uint64_t width = plain_at<std::uint64_t>(text, at + 8) >> 9 & 7;
    if (opcode == kLoad || opcode == kStore)
      ++(width >= kWidthOf64Bits ? counts.wide_accesses : counts.narrow_accesses);
    counts.local_accesses += opcode == kLocalLoad || opcode == kLocalStore;
    counts.float64 += opcode == kDoubleProduct || opcode == kDoubleSum || opcode == kDoubleFma;
  }
}

/// From the records of `.nv.info`, each a format, an attribute, a size, a symbol and a value.
void read_attributes(std::string_view info, std::uint32_t symbol, CodeCounts& counts) {
  constexpr char kSized = 4;
  constexpr char kFrameSize = 0x11;
  constexpr char kRegisters = 0x2f;
  for (std::size_t at = 0; at + 4 <= info.size();
       at += 4 + (info[at] == kSized ? plain_at<std::uint16_t>(info, at + 2) : 0)) {
    if (info[at] != kSized || plain_at<std::uint32_t>(info, at + 4) != symbol) continue;
    if (info[at + 1] == kFrameSize) counts.stack_bytes = plain_at<std::int32_t>(info, at + 8);
    if (info[at + 1] == kRegisters) counts.registers = plain_at<std::int32_t>(info, at + 8);
  }
}

/// Without its parameters. An anonymous namespace, which differs by tree, loses its name too.
std::string readable_name(const std::string& mangled) {
  const std::unique_ptr<char, void (*)(void*)> whole(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!whole) return mangled;
  const std::string name = whole.get();
  return name.substr(0, name.rfind('('));
}

void read_fat_binaries(std::string_view bytes, CudaLibrary& library) {
  constexpr std::uint32_t kMagic = 0xba55ed50;
  constexpr std::uint16_t kPtx = 1;
  constexpr std::uint16_t kCubin = 2;
  struct Entry {
    std::uint16_t kind, version;
    std::uint32_t header_size;
    std::uint64_t size;
    std::uint32_t compressed_size, unused, code_version, capability;
  };
  for (std::uint64_t at = 0; at < bytes.size();) {
    if (plain_at<std::uint32_t>(bytes, at) != kMagic) {
      at += 8;
      continue;
    }
    std::string_view entries = slice_of(bytes, at + 16, plain_at<std::uint64_t>(bytes, at + 8));
    at += 16 + entries.size();
    while (entries.size() > sizeof(Entry)) {
      const auto entry = plain_at<Entry>(entries, 0);
      const std::string_view payload = slice_of(entries, entry.header_size, entry.size);
      const auto capability = static_cast<int>(entry.capability);
      if (entry.kind == kPtx) library.ptx = std::min(library.ptx.value_or(capability), capability);
      if (entry.kind == kCubin && !payload.starts_with(ELFMAG)) library.is_compressed = true;
      if (entry.kind == kCubin)
        std::ranges::move(functions_in(payload), std::back_inserter(library.code[capability]));
      entries = slice_of(entries, std::max<std::uint64_t>(entry.header_size + payload.size(), 1),
                         entries.size());
    }
  }
}

}  // namespace

std::vector<GpuFunction> functions_in(std::string_view cubin) {
  constexpr std::string_view kText = ".text.";
  const std::vector<ElfSection> sections = sections_of(cubin);
  const auto is_code = [&](const ElfSection& each) { return each.name.starts_with(kText); };
  // Tables and globals, which any of its functions may use.
  std::uint64_t common = 0;
  for (const ElfSection& each : sections) {
    const bool is_table = each.name.find(".nv.constant") != std::string::npos &&
                          !each.name.starts_with(".nv.constant0");
    if (is_table || each.name.starts_with(".nv.global")) mix_in(common, each);
  }
  std::vector<GpuFunction> functions;
  for (const ElfSection& text : sections) {
    if (!is_code(text)) continue;
    const std::string name = text.name.substr(kText.size());
    std::uint64_t digest = common;
    CodeCounts counts;
    count_instructions(text.bytes, counts);
    for (const ElfSection& each : sections) {
      if (each.name == ".nv.info")
        read_attributes(each.bytes, text.header.sh_info & 0xffffff, counts);
      if (each.name == ".nv.shared." + name) counts.shared_bytes = each.header.sh_size;
      if (each.name.ends_with('.' + name)) mix_in(digest, each);
    }
    functions.push_back(
        {readable_name(name), fmt::format("{:016x} {}", digest, counts.registers), counts});
  }
  return functions;
}

std::optional<CudaLibrary> read_library(const std::filesystem::path& file) {
  const std::string bytes = contents_of(file);
  if (!bytes.starts_with(ELFMAG)) return std::nullopt;
  CudaLibrary library;
  std::uint64_t digest = 0;
  for (const ElfSection& section : sections_of(bytes)) {
    if (section.name == ".nv_fatbin") {
      read_fat_binaries(section.bytes, library);
    } else if ((section.header.sh_flags & SHF_ALLOC) != 0 && section.header.sh_type != SHT_NOTE) {
      mix_in(digest, section);
    }
  }
  library.host_digest = fmt::format("{:016x}", digest);
  return library;
}

}  // namespace kg::harness
