#include "harness/workers/native/own_code.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "harness/workers/native/error.hpp"
#include "harness/workers/native/loaded_object.hpp"

namespace kg::harness::native {
namespace {

namespace fs = std::filesystem;

/// A process can have only one allocator: memory passes between libc and its callers.
constexpr std::array<std::string_view, 11> kAllocator{
    "malloc",  "calloc",        "realloc",        "reallocarray",      "free", "memalign", "valloc",
    "pvalloc", "aligned_alloc", "posix_memalign", "malloc_usable_size"};

bool is_library(const fs::path& file, std::initializer_list<std::string_view> beginnings) {
  const std::string name = file.filename();
  return std::ranges::any_of(beginnings, [&](auto start) { return name.starts_with(start); });
}

/// Of this too there can be only one.
bool is_cxx_runtime(const fs::path& file) {
  return is_library(file, {"libstdc++.so", "libgcc_s.so", "libc++.so", "libc++abi.so"});
}

bool is_c_runtime(const fs::path& file) {
  return is_library(file,
                    {"libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so", "ld-linux"});
}

bool is_package_folder(const fs::path& name) {
  return name == "site-packages" || name == "dist-packages";
}

bool is_in_tree(const fs::path& file) {
  std::error_code missing;
  const fs::path inside = fs::canonical(file, missing).lexically_relative(fs::current_path());
  return !missing && *inside.begin() != ".." && std::ranges::none_of(inside, is_package_folder);
}

std::vector<LoadedObject> own_objects() {
  std::vector<LoadedObject> objects = LoadedObject::all();
  std::erase_if(objects, [](const LoadedObject& object) { return !is_in_tree(object.file()); });
  return objects;
}

bool lies_in(const std::vector<LoadedObject>& objects, std::uintptr_t address) {
  return std::ranges::any_of(objects, [&](const auto& object) { return object.contains(address); });
}

/// Such as a static variable of an inline function, which C++ wants all libraries to share.
bool is_shared_data(void* definition) {
  Dl_info info{};
  void* found = nullptr;
  dladdr1(definition, &info, &found, RTLD_DL_SYMENT);
  const auto* symbol = static_cast<const Elf64_Sym*>(found);
  return symbol != nullptr && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
         ELF64_ST_BIND(symbol->st_info) != STB_GLOBAL;
}

fs::path file_loaded_as(const char* soname) {
  void* handle = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
  link_map* map = nullptr;
  return handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0
             ? map->l_name
             : "";
}

}  // namespace

void bind_own_symbols(void* library) {
  const std::vector<LoadedObject> own = own_objects();
  std::vector<LoadedObject> runtime = LoadedObject::all();
  std::erase_if(runtime, [](const LoadedObject& object) { return !is_cxx_runtime(object.file()); });
  for (const LoadedObject& object : own) {
    for (const LoadedObject::Reference& reference : object.references()) {
      const std::uintptr_t bound = *reference.slot - reference.addend;
      if (lies_in(own, bound) || lies_in(runtime, bound) ||
          std::ranges::count(kAllocator, reference.symbol) > 0) {
        continue;
      }
      // A handle's own search begins with that library.
      void* definition = dlsym(library, reference.symbol);
      const auto address = std::bit_cast<std::uintptr_t>(definition);
      if (lies_in(own, address) && !is_shared_data(definition)) object.redirect(reference, address);
    }
  }
}

void require_own_libraries() {
  std::map<fs::path, fs::path> from_outside;
  for (const LoadedObject& object : own_objects()) {
    for (const char* soname : object.needed()) {
      if (is_c_runtime(soname) || is_cxx_runtime(soname)) continue;
      const fs::path file = file_loaded_as(soname);
      if (!file.empty() && !is_in_tree(file)) from_outside[soname] = file;
    }
  }
  if (from_outside.empty()) return;
  for (fs::recursive_directory_iterator entry(".", fs::directory_options::skip_permission_denied);
       entry != fs::end(entry); ++entry) {
    const auto taken = from_outside.find(entry->path().filename());
    if (taken == from_outside.end() || !is_in_tree(entry->path())) continue;
    const fs::path own = entry->path().lexically_normal();
    throw Error("WrongCodeError",
                fmt::format("loaded {} in place of its own {}; link with "
                            "-Wl,--disable-new-dtags,-rpath,\"$PWD/{}\"",
                            taken->second.string(), own.string(), own.parent_path().string()));
  }
}

bool own_code_uses_torch() {
  return std::ranges::any_of(own_objects(), [](const LoadedObject& object) {
    const auto is_torch = [](const char* soname) {
      return is_library(soname, {"libtorch", "libc10"});
    };
    const auto names_torch = [](const LoadedObject::Reference& reference) {
      const std::string_view name = reference.symbol;
      return std::ranges::any_of(std::array{"N2at", "NK2at", "N3c10", "NK3c10", "N5torch", "aoti_"},
                                 [&](const char* part) { return name.find(part) != name.npos; });
    };
    return std::ranges::any_of(object.needed(), is_torch) ||
           std::ranges::any_of(object.references(), names_torch);
  });
}

}  // namespace kg::harness::native
