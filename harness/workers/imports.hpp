#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "harness/workers/process.hpp"

namespace kg::harness {

struct LoadRequest;
class Worker;

/// Processes that have imported a kernel's packages, so that the workers of all the kernels in a
/// package can be forked from one import of it. Each side keeps only those of its latest kernel.
class Imports {
 public:
  using AsWorker = std::function<Worker(std::shared_ptr<WorkerProcess>)>;

  /// A new worker, with as much of the request imported as could be shared. Imports that took no
  /// more than `least_seconds` together are left for it to do again. Throws Fault.
  Worker start(const std::shared_ptr<WorkerProcess>& server, const LoadRequest& request,
               const AsWorker& as_worker, double least_seconds);
  /// Ends them all. False if none had taken more than `least_seconds`.
  bool drop(double least_seconds = 0);

 private:
  struct Link {
    std::string step;
    /// Of the imports up to and with this one.
    double seconds = 0;
    /// Null where it was too quick to be worth a process, or started threads.
    std::shared_ptr<WorkerProcess> process;
  };
  /// From the outermost package to the kernel's own module.
  struct Chain {
    std::weak_ptr<WorkerProcess> server;
    std::vector<std::string> place;
    std::vector<Link> links;
  };

  std::shared_ptr<Chain> chain_for(const LoadRequest& request);

  std::mutex mutex_;
  /// By side, by whether they trace, by the files followed, and by whether they are for a
  /// reference.
  std::map<std::tuple<Side, bool, std::optional<std::set<std::string>>, bool>,
           std::shared_ptr<Chain>>
      chains_;
};

}  // namespace kg::harness
