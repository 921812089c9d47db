#include "harness/workers/native/loaded_object.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>

#include "harness/process/descriptor.hpp"

namespace kg::harness::native {
namespace {

#ifdef __aarch64__
constexpr std::array kAddressKinds{R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_ABS64};
#else
constexpr std::array kAddressKinds{R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_64};
#endif

}  // namespace

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : file_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

std::vector<LoadedObject> LoadedObject::all() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        static_cast<std::vector<LoadedObject>*>(list)->push_back(LoadedObject(*info));
        return 0;
      },
      &objects);
  return objects;
}

bool LoadedObject::contains(std::uintptr_t address) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && address - base_ - segment.p_vaddr < segment.p_memsz;
  });
}

/// The loader has made the addresses among them absolute.
std::vector<std::uintptr_t> LoadedObject::entries(std::int64_t tag) const {
  std::vector<std::uintptr_t> values;
  const auto table = std::ranges::find(segments_, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (table == segments_.end()) return values;
  for (const auto* item = std::bit_cast<const Elf64_Dyn*>(base_ + table->p_vaddr);
       item->d_tag != DT_NULL; ++item) {
    if (item->d_tag == tag) values.push_back(item->d_un.d_val);
  }
  return values;
}

std::uintptr_t LoadedObject::entry(std::int64_t tag) const {
  const std::vector<std::uintptr_t> values = entries(tag);
  return values.empty() ? 0 : values.front();
}

std::vector<const char*> LoadedObject::needed() const {
  std::vector<const char*> names;
  for (const std::uintptr_t offset : entries(DT_NEEDED)) {
    names.push_back(std::bit_cast<const char*>(entry(DT_STRTAB) + offset));
  }
  return names;
}

std::vector<LoadedObject::Reference> LoadedObject::references() const {
  const auto* symbols = std::bit_cast<const Elf64_Sym*>(entry(DT_SYMTAB));
  const auto* names = std::bit_cast<const char*>(entry(DT_STRTAB));
  std::vector<Reference> found;
  for (const auto& [table, bytes] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    const std::span relocations(std::bit_cast<const Elf64_Rela*>(entry(table)),
                                entry(bytes) / sizeof(Elf64_Rela));
    for (const Elf64_Rela& relocation : relocations) {
      const auto kind = static_cast<int>(ELF64_R_TYPE(relocation.r_info));
      if (std::ranges::count(kAddressKinds, kind) == 0) continue;
      found.push_back({names + symbols[ELF64_R_SYM(relocation.r_info)].st_name,
                       std::bit_cast<std::uintptr_t*>(base_ + relocation.r_offset),
                       static_cast<std::uintptr_t>(relocation.r_addend)});
    }
  }
  return found;
}

void LoadedObject::redirect(const Reference& reference, std::uintptr_t target) const {
  const auto address = std::bit_cast<std::uintptr_t>(reference.slot);
  const bool among_code = std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return (segment.p_flags & PF_X) != 0 && address - base_ - segment.p_vaddr < segment.p_memsz;
  });
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  if (mprotect(std::bit_cast<void*>(address / page * page), address % page + sizeof(target),
               PROT_READ | PROT_WRITE | (among_code ? PROT_EXEC : 0)) != 0) {
    throw_errno("mprotect");
  }
  *reference.slot = target + reference.addend;
}

}  // namespace kg::harness::native
