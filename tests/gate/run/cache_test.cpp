#include "gate/build/cache.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

#include "gate/support/files.hpp"

namespace kg::build {
namespace {

using harness::Side;

struct OwnCache {
  harness::Scratch folder;
  OwnCache() { setenv("KERNELGATE_CACHE", folder.path().c_str(), 1); }
};

TEST_CASE_FIXTURE(OwnCache, "no part of the cache serves another side or another processor") {
  const harness::Environment first = Cache("avx2").variables(Side::base);
  for (const harness::Environment& other :
       {Cache("avx512").variables(Side::base), Cache("avx2").variables(Side::head)}) {
    for (const auto& [name, value] : first) CHECK(other.at(name) != value);
  }
}

TEST_CASE_FIXTURE(OwnCache, "compiled code outlives a run, and its graphs do not") {
  std::optional<Cache> run(std::in_place, "avx2");
  const harness::Environment earlier = run->variables(Side::head);
  const std::filesystem::path inductor = earlier.at("TORCHINDUCTOR_CACHE_DIR");
  write_file(inductor / "fxgraph/graph", "");
  write_file(inductor / "ab/code.so", "");

  const harness::Environment beside = Cache("avx2").variables(Side::head);
  CHECK(beside.at("TORCHINDUCTOR_CACHE_DIR") == inductor.string());
  CHECK(beside.at("TORCH_COMPILE_CACHE_KEY_TAG") != earlier.at("TORCH_COMPILE_CACHE_KEY_TAG"));
  CHECK(exists(inductor / "fxgraph/graph"));
  run.reset();
  CHECK_FALSE(exists(inductor / "fxgraph"));
  CHECK(exists(inductor / "ab/code.so"));
}

}  // namespace
}  // namespace kg::build
