#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

/// What a target tells of one side, besides its results and its times.
namespace kg::harness {

struct MemoryUse {
  /// The most that one call holds at once, its results included and its inputs not.
  std::uint64_t peak = 0;
  /// What the first calls took and never gave back.
  std::uint64_t kept = 0;
  /// What each further call takes and never gives back.
  std::uint64_t growth = 0;
};

/// What a new process spends on the kernel before it has its first result.
struct Startup {
  double import_ns = 0;
  /// With the constructor, and any compile.
  double first_call_ns = 0;
};

/// One op's part in one call. The row with no name is the time between ops.
struct OpTotals {
  std::string name;
  std::string_view kind;
  bool on_device = false;
  double calls = 0;
  double self_ns = 0;
  double total_ns = 0;
  double flops = 0;
  double bytes = 0;
  /// `compute`, `memory`, `overhead`, or empty where nothing was counted.
  std::string_view bound;
};

struct CallProfile {
  /// Without the profiler.
  double call_ns = 0;
  /// The machine's peaks.
  double flops_per_second = 0;
  double bytes_per_second = 0;
  /// Hottest first.
  std::vector<OpTotals> ops;
};

/// What a side really ran.
struct Provenance {
  std::string python;
  std::string torch;
  /// Its version, where the kernel was given NumPy's arrays.
  std::string numpy;
  std::string gpu;
  bool debug_build = false;
  int threads = 0;
  std::vector<std::string> flags;
  std::filesystem::path tree;
  /// The files of `tree` that were loaded, and the one among them that holds an imported entry.
  std::vector<std::string> files;
  std::string entry_file;
  /// Git's blob id of each of `files`.
  std::vector<std::string> hashes;
  /// Whether it used anything at all from its own tree or folders.
  bool ran_own_code = false;
  /// What compiled the libraries among them.
  std::string compiler;
  /// The file of a native kernel's OpenMP runtime.
  std::string openmp;
};

}  // namespace kg::harness
