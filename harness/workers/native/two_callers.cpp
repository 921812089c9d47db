#include "harness/workers/native/two_callers.hpp"

#include <atomic>
#include <future>
#include <thread>

#include "harness/workers/native/error.hpp"

namespace kg::harness::native {
namespace {

/// On one core, calls overlap only when the system takes the core away in the middle of one.
constexpr int kMostCalls = 20'000;
/// Far more than any load explains.
constexpr double kSecondsOfPatience = 10;
constexpr double kCallsOfPatience = 100;

struct Race {
  std::atomic<int> rivals_calls = 0;
  std::atomic<bool> is_over = false;
};

/// In a thread that nobody has to wait for.
template <typename Work>
auto started(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

}  // namespace

Call overlapping(const Caller& own, const Caller& rival, double nanoseconds) {
  const auto race = std::make_shared<Race>();
  std::future<void> rivals = started([race, rival] {
    for (; !race->is_over; ++race->rivals_calls) rival.make_call().time(rival.state, std::nullopt);
  });
  std::future<Call> owns = started([race, own] {
    for (int left = kMostCalls;; --left) {
      Call call = own.make_call();
      const int before = race->rivals_calls;
      call.time(own.state, std::nullopt);
      // A kernel that takes a lock may keep the rival out for good.
      if (race->rivals_calls > before || race->is_over || left == 0) return call;
    }
  });
  const std::chrono::duration<double> patience(kSecondsOfPatience +
                                               kCallsOfPatience * nanoseconds * 1e-9);
  owns.wait_for(patience / 10);
  race->is_over = true;
  if (owns.wait_for(patience) != std::future_status::ready ||
      rivals.wait_for(patience) != std::future_status::ready) {
    throw Error("TimeoutError", "its calls never end");
  }
  rivals.get();
  return owns.get();
}

}  // namespace kg::harness::native
