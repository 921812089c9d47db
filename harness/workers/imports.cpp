#include "harness/workers/imports.hpp"

#include <algorithm>

#include "harness/process/waiting.hpp"
#include "harness/workers/worker.hpp"

namespace kg::harness {
namespace {

/// A fork costs about as much.
constexpr double kSecondsWorthAProcess = 0.015;

/// `a`, `a.b` and `a.b.c`, or the same of a file's path.
std::vector<std::string> import_steps(const Symbol& entry) {
  const bool dotted = !entry.module.empty();
  const std::string whole =
      dotted ? entry.module : std::filesystem::path(entry.file).lexically_normal().string();
  std::vector<std::string> steps;
  for (std::size_t end = 0; end != std::string::npos;) {
    end = whole.find(dotted ? '.' : '/', end + 1);
    steps.push_back(whole.substr(0, end));
  }
  return steps;
}

}  // namespace

std::shared_ptr<Imports::Chain> Imports::chain_for(const LoadRequest& request) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Chain>& chain =
      chains_[{request.site.side, request.trace.has_value(), request.follow, request.is_aside}];
  if (!chain) chain = std::make_shared<Chain>();
  return chain;
}

Worker Imports::start(const std::shared_ptr<WorkerProcess>& server, const LoadRequest& request,
                      const AsWorker& as_worker, double least_seconds) {
  const BuiltTree& site = request.site;
  const std::shared_ptr<Chain> chain = chain_for(request);
  std::vector<std::string> place = site.location.python_path;
  place.insert(place.end(), {site.tree.string(), site.location.folder});
  if (chain->server.lock() != server || chain->place != place) *chain = {server, place, {}};

  const std::vector<std::string> steps = import_steps(site.location.entry);
  std::vector<Link>& links = chain->links;
  links.erase(std::ranges::mismatch(links, steps, {}, &Link::step).in1, links.end());
  std::shared_ptr<WorkerProcess> parent = server;
  double seconds = 0;
  for (const Link& link : links) {
    if (!link.process || link.seconds <= least_seconds) continue;
    parent = link.process;
    seconds = link.seconds;
  }
  try {
    Worker fresh = as_worker(parent).fork(site.side);
    while (links.size() < steps.size()) {
      const Stopwatch clock;
      const bool forkable = fresh.import_ahead(request, steps.size() - links.size() - 1);
      const bool worth_keeping = forkable && clock.seconds() > kSecondsWorthAProcess;
      seconds += clock.seconds();
      links.push_back({steps[links.size()], seconds,
                       worth_keeping ? fresh.process().shared_from_this() : nullptr});
      if (worth_keeping) fresh = fresh.fork(site.side);
    }
    return fresh;
  } catch (const Fault& fault) {
    // Any other may have been a parent's end.
    if (fault.kind != Fault::Kind::raised) links.clear();
    throw;
  }
}

bool Imports::drop(double least_seconds) {
  const std::scoped_lock lock(mutex_);
  bool had_one = false;
  for (const auto& [key, chain] : chains_) {
    for (const Link& link : chain->links) {
      had_one = had_one || (link.process && link.seconds > least_seconds);
    }
  }
  chains_.clear();
  return had_one;
}

}  // namespace kg::harness
