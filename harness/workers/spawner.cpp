#include "harness/workers/spawner.hpp"

#include "harness/process/machine.hpp"
#include "harness/process/waiting.hpp"
#include "harness/workers/origins.hpp"

namespace kg::harness {
namespace {

class ServerSpawner : public Spawner {
 public:
  ServerSpawner(Servers& servers, InputRegion& inputs, const RunSettings& settings)
      : servers_(servers), inputs_(inputs), settings_(settings) {}

  std::unique_ptr<Worker> blank(const BuiltTree& site) override {
    return fork(as_worker(servers_.serving(site, settings_)), site.side);
  }

  std::unique_ptr<Worker> imported(const LoadRequest& request, double least_seconds) override {
    return std::make_unique<Worker>(
        servers_.imports().start(servers_.serving(request.site, settings_), request,
                                 std::bind_front(&ServerSpawner::as_worker, this), least_seconds));
  }

  std::unique_ptr<Worker> fork(const Worker& parent, Side side) override {
    return std::make_unique<Worker>(parent.fork(side));
  }

  void preload_compiler(const BuiltTree& site) override {
    servers_.preload_compiler(site, settings_);
  }

  std::vector<std::string> vet(const Worker& worker, const Status& status,
                               const BuiltTree& site) override {
    Status fresh = status;
    auto libraries = mapped_libraries(worker.process().pid());
    std::erase_if(fresh.modules, [&](const auto& each) { return vetted_.contains(each.second); });
    std::erase_if(libraries, [&](const auto& each) { return vetted_.contains(each); });
    if (fresh.modules.empty() && libraries.empty()) return {};
    std::vector<std::string> files = project_files(site, fresh, libraries, servers_.library());
    for (const auto& [name, file] : fresh.modules) vetted_.insert(file);
    vetted_.insert(libraries.begin(), libraries.end());
    return files;
  }

  void release() override { results_.close(); }
  [[nodiscard]] double seconds() const override { return clock_.seconds(); }

 private:
  Worker as_worker(std::shared_ptr<WorkerProcess> process) {
    return {std::move(process), settings_, inputs_, results_};
  }

  Servers& servers_;
  InputRegion& inputs_;
  const RunSettings& settings_;
  SharedMemory results_;
  /// The modules' files and the libraries whose origins are known to be right.
  std::set<std::string> vetted_;
  Stopwatch clock_;
};

}  // namespace

std::unique_ptr<Spawner> spawner_for(Servers& servers, InputRegion& inputs,
                                     const RunSettings& settings) {
  return std::make_unique<ServerSpawner>(servers, inputs, settings);
}

}  // namespace kg::harness
