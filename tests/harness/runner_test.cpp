#include <doctest/doctest.h>
#include <fmt/format.h>

#include "harness/workers/forked_workers.hpp"
#include "harness/workers/resident_worker.hpp"

/// Which workers a runner starts, keeps and ends, with no process and no real clock.
namespace kg::harness {
namespace {

constexpr Runtime kEager = Runtime::pytorch_eager;
constexpr Runtime kCompiled = Runtime::torch_compile;

/// What the fakes do, and have done.
struct Stage {
  /// Each step as `what:worker`, since the last look.
  std::string steps() { return std::exchange(log, ""); }
  void note(const std::string& step, int worker) {
    const std::string entry = fmt::format("{}:{}", step, worker);
    log += (log.empty() ? "" : " ") + entry;
    if (faults.contains(entry)) throw Fault(faults.at(entry), Side::head, "failed");
  }
  static Inputs inputs(const std::string& weights = "", std::int64_t n = 1) {
    return {.sizes = {{"n", n}}, .setup = std::make_shared<Setup>(Setup{.identity = weights})};
  }

  RunSettings settings;
  InputRegion region;
  SharedMemory results;
  std::string log;
  std::map<std::string, Fault::Kind> faults;
  int started = 0;
  double now = 0;
  double load_seconds = 0;
  double first_call_seconds = 0;
  double call_seconds = 0;
  bool forkable = true;
  bool reloads = true;
  bool compiles_cold = false;
  Seconds last_limit{};
  double shared_above = -1;
};

struct FakeWorker : Worker {
  explicit FakeWorker(Stage& stage)
      : Worker(nullptr, stage.settings, stage.region, stage.results),
        stage(stage),
        number(++stage.started) {}

  Loaded load(const LoadRequest&) override {
    stage.note("load", number);
    stage.now += stage.load_seconds;
    return {.forkable = stage.forkable};
  }
  bool reload() override {
    stage.note("reload", number);
    return stage.reloads;
  }
  void bind(const Inputs&, Runtime, const std::string&) override { stage.note("bind", number); }
  Block run(std::span<const Inputs> calls, const CallOptions&, Seconds limit) override {
    stage.note("run", number);
    stage.last_limit = limit;
    stage.now += stage.call_seconds + (std::exchange(is_warm, true) ? 0 : stage.first_call_seconds);
    return {std::vector(calls.size(), Outcome{.host_ns = 7})};
  }
  Status status() override { return {.compiler = {.compiled_cold = stage.compiles_cold}}; }

  Stage& stage;
  int number;
  bool is_warm = false;
};

struct FakeSpawner : Spawner {
  explicit FakeSpawner(Stage& stage) : stage(stage) {}

  std::unique_ptr<Worker> blank(const BuiltTree&) override {
    return std::make_unique<FakeWorker>(stage);
  }
  std::unique_ptr<Worker> imported(const LoadRequest& request, double least_seconds) override {
    stage.shared_above = least_seconds;
    return blank(request.site);
  }
  std::unique_ptr<Worker> fork(const Worker& parent, Side) override {
    const auto& original = dynamic_cast<const FakeWorker&>(parent);
    stage.note("fork", original.number);
    auto copy = std::make_unique<FakeWorker>(stage);
    copy->is_warm = original.is_warm;
    return copy;
  }
  void preload_compiler(const BuiltTree&) override { stage.note("compiler", 0); }
  std::vector<std::string> vet(const Worker&, const Status&, const BuiltTree&) override {
    return {"kernel.py"};
  }
  void release() override { stage.note("release", 0); }
  [[nodiscard]] double seconds() const override { return stage.now; }

  Stage& stage;
};

struct OnCpu : Stage {
  ForkedWorkers runner{std::make_unique<FakeSpawner>(*this), settings, {}};
};

struct OnGpu : Stage {
  int rooms_left = 0;
  ResidentWorker runner{std::make_unique<FakeSpawner>(*this), settings, {}, [this](bool desperate) {
                          return desperate && rooms_left-- > 0;
                        }};
};

TEST_CASE_FIXTURE(OnCpu, "a worker serves any sizes, and ends with its weights or at a fault") {
  runner.call(inputs(), kEager);
  runner.call(inputs("", 2), kEager);
  CHECK(steps() == "load:1 bind:1 run:1 run:1");
  CHECK(runner.files().contains("kernel.py"));
  faults["run:2"] = Fault::Kind::raised;
  CHECK_THROWS_AS(runner.call(inputs("other"), kEager), Fault);
  runner.call(inputs("other"), kEager);
  CHECK(steps() == "load:2 bind:2 run:2 load:3 bind:3 run:3");
}

TEST_CASE_FIXTURE(OnCpu, "a slow import is done once, unless it starts threads") {
  load_seconds = 1;
  std::string expected = "load:1 fork:1 fork:1";
  SUBCASE("it does not") {}
  SUBCASE("it does") {
    forkable = false;
    expected = "load:1 load:2";
  }
  runner.worker();
  runner.restart();
  runner.worker();
  CHECK(steps() == expected);
  CHECK(runner.retire_parent() == forkable);
}

TEST_CASE_FIXTURE(OnCpu, "timed workers share only a slow import") {
  runner.worker();
  CHECK(shared_above == 0);
  runner.retire_for_timing();
  runner.worker();
  CHECK(shared_above == kSlowStartSeconds);
}

TEST_CASE_FIXTURE(OnCpu, "a slow first call is made once, and later workers are forks of it") {
  first_call_seconds = 1;
  CHECK_FALSE(runner.prepare(inputs(), kEager));
  CHECK(steps() == "load:1 bind:1 run:1 run:1 run:1 fork:1 run:2");
  runner.retire();
  CHECK_FALSE(runner.starts_afresh());
  CHECK_FALSE(runner.prepare(inputs(), kEager));
  runner.call(inputs(), kEager);
  CHECK(steps() == "fork:1 run:3");
  runner.reset();
  CHECK(runner.starts_afresh());
  CHECK(steps() == "release:0");
}

TEST_CASE_FIXTURE(OnCpu, "no parent is kept where every call is quick, or slow") {
  SUBCASE("quick") {}
  SUBCASE("slow") { call_seconds = 1; }
  CHECK(runner.prepare(inputs(), kEager) == 7);
  CHECK_FALSE(runner.retire_parent());
}

TEST_CASE_FIXTURE(OnCpu, "a kernel whose fork hangs keeps its worker, and gets no parent") {
  faults["run:2"] = Fault::Kind::timed_out;
  CHECK_FALSE(runner.fork_from_current(inputs(), kEager));
  runner.call(inputs(), kEager);
  CHECK(steps() == "load:1 bind:1 run:1 fork:1 run:2 run:1");
}

TEST_CASE_FIXTURE(OnCpu, "the worker that compiled is not kept, and only a compile may take long") {
  compiles_cold = true;
  runner.prepare(inputs(), kCompiled);
  CHECK(steps() == "compiler:0 load:1 bind:1 run:1 load:2 bind:2 run:2");
  CHECK(last_limit == settings.build_timeout);
  runner.call(inputs(), kCompiled);
  CHECK(last_limit == settings.call_timeout);
  runner.call(inputs("", 2), kEager);
  CHECK(last_limit == settings.call_timeout);
}

TEST_CASE_FIXTURE(OnGpu, "one worker serves every runtime, and reloads for other weights") {
  load_seconds = first_call_seconds = 1;
  CHECK(runner.prepare(inputs(), kEager) == 7);
  CHECK(last_limit == settings.build_timeout);
  runner.call(inputs(), kCompiled);
  runner.call(inputs("other"), kEager);
  CHECK(steps() == "load:1 bind:1 run:1 bind:1 run:1 reload:1 bind:1 run:1");
  runner.restart();
  runner.restart();
  CHECK(steps() == "reload:1");
}

TEST_CASE_FIXTURE(OnGpu, "a kernel that cannot be reloaded gets new workers from then on") {
  SUBCASE("it says so") { reloads = false; }
  SUBCASE("it raises") { faults["reload:1"] = Fault::Kind::raised; }
  for (const char* weights : {"one", "two", "three"}) runner.call(inputs(weights), kEager);
  CHECK(steps() == "load:1 bind:1 run:1 reload:1 load:2 bind:2 run:2 load:3 bind:3 run:3");
}

TEST_CASE_FIXTURE(OnGpu, "a full device is tried again only once room was made") {
  SUBCASE("on loading") { faults["load:1"] = Fault::Kind::device_full; }
  SUBCASE("in a call") { faults["run:1"] = Fault::Kind::device_full; }
  rooms_left = 1;
  runner.call(inputs(), kEager);
  CHECK(steps().ends_with("load:2 bind:2 run:2"));
  faults["run:2"] = Fault::Kind::device_full;
  CHECK_THROWS_AS(runner.call(inputs(), kEager), Fault);
  CHECK_FALSE(runner.has_worker());
}

}  // namespace
}  // namespace kg::harness
