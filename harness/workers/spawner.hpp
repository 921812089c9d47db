#pragma once

#include "harness/workers/servers.hpp"
#include "harness/workers/worker.hpp"

namespace kg::harness {

/// Where a Runner gets its workers and its time from. Each method may throw Fault.
class Spawner {
 public:
  virtual ~Spawner() = default;

  /// A new worker that has imported nothing of the project.
  virtual std::unique_ptr<Worker> blank(const BuiltTree& site) = 0;
  /// A new worker, forked from one that has imported the request's packages if that took more than
  /// `least_seconds`.
  virtual std::unique_ptr<Worker> imported(const LoadRequest& request, double least_seconds) = 0;
  virtual std::unique_ptr<Worker> fork(const Worker& parent, Side side) = 0;
  /// Later workers start with torch's compiler imported.
  virtual void preload_compiler(const BuiltTree& site) = 0;
  /// The tree's files that a worker has loaded, less those that an earlier call gave. Throws if it
  /// has loaded the project from elsewhere.
  virtual std::vector<std::string> vet(const Worker& worker, const Status& status,
                                       const BuiltTree& site) = 0;
  /// Frees the memory that the workers' results lie in.
  virtual void release() = 0;
  /// Since some fixed moment.
  [[nodiscard]] virtual double seconds() const = 0;
};

/// Real workers, which share one place for their results.
std::unique_ptr<Spawner> spawner_for(Servers& servers, InputRegion& inputs,
                                     const RunSettings& settings);

}  // namespace kg::harness
