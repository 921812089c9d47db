#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/process/descriptor.hpp"
#include "harness/workers/native/call.hpp"

namespace kg::harness::native {

using Json = nlohmann::json;

/// Answers the requests that concern a kernel, as kernelgate_worker/session.py does.
class Session {
 public:
  Json answer(const Json& request, const std::vector<Descriptor>& descriptors);

 private:
  Json load(const Json& request, const std::vector<Descriptor>& descriptors);
  Json bind(const Json& request);
  Json run(const Json& request);
  Json revisit(const Json& request);
  [[nodiscard]] Json status() const;
  Json export_outputs(const Call& call);

  std::span<std::byte> inputs_;
  Results results_;
  std::string library_;
  KernelFunction kernel_ = nullptr;
  /// The positions that `outputs:` names.
  std::vector<int> selected_;
  std::vector<Call> kept_;
};

}  // namespace kg::harness::native
