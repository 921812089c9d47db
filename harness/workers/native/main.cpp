// The worker for kernels in shared libraries. The first process only forks; its forks run kernels.
// It speaks the protocol of kernelgate_worker/server.py.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "harness/device/loaded_library.hpp"
#include "harness/process/channel.hpp"
#include "harness/workers/native/error.hpp"
#include "harness/workers/native/session.hpp"
#include "harness/workers/native/system.hpp"
#include "harness/workers/native/torch_finder.hpp"

namespace kg::harness::native {
namespace {

constexpr int kGateDescriptor = 3;
constexpr std::size_t kLongestMessage = 300;

/// The whole text goes to the log, and its first line to the gate.
Json report(const char* name, const std::string& text) {
  fmt::print(stderr, "{}: {}\n", name, text);
  return {{"error", name}, {"message", text.substr(0, std::min(text.find('\n'), kLongestMessage))}};
}

class Server {
 public:
  void serve() {
    for (bool open = true; open;) {
      std::vector<Descriptor> descriptors;
      const auto request = channel_.receive([] { return false; }, &descriptors);
      if (!request) return;
      const Json reply = answer_or_report(*request, descriptors);
      descriptors.clear();
      static_cast<void>(std::fflush(nullptr));
      open = channel_.send(reply.dump(-1, ' ', false, Json::error_handler_t::replace));
    }
  }

 private:
  Json answer_or_report(const std::string& text, std::vector<Descriptor>& descriptors) {
    try {
      const Json request = Json::parse(text);
      if (request.at("op") == "fork") return fork_worker(descriptors.at(0), descriptors.at(1));
      if (request.at("op") == "reap") return reap(request.at("pid"));
      return session_.answer(request, descriptors);
    } catch (const Error& error) {
      return report(error.name(), error.what());
    } catch (const std::exception& error) {
      return report("an exception", error.what());
    } catch (...) {
      return report("an exception", "it is not a std::exception");
    }
  }

  /// Both processes answer: the parent on the old channel, the child on the new one.
  Json fork_worker(Descriptor& socket, const Descriptor& log) {
    if (thread_count() > 1) release_openmp_threads();
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) throw_errno("fork");
    if (child > 0) {
      setpgid(child, child);
      return {{"pid", child}};
    }
    die_with(parent);
    channel_ = Channel(std::move(socket));
    dup2(log.get(), STDOUT_FILENO);
    dup2(log.get(), STDERR_FILENO);
    return Json::object();
  }

  static Json reap(pid_t pid) {
    int status = 0;
    if (waitpid(pid, &status, 0) < 0) throw_errno("waitpid");
    return {{"status", status}};
  }

  Channel channel_{Descriptor(kGateDescriptor, "the gate's socket")};
  Session session_;
};

void print_compiler_flags() {
  const std::optional<std::filesystem::path> torch = find_torch();
  if (!torch) {
    fmt::print(stderr,
               "kernelgate: no torch was found, so these flags serve only kernel.h; for "
               "ATen, name an interpreter that has torch with `python:`\n");
  }
  fmt::print("{}\n", compiler_flags(torch));
}

bool sees_a_gpu() {
  const device::LoadedLibrary driver("libcuda.so.1");
  int first = 0;
  return driver && driver.call("cuInit", 0U) == 0 && driver.call("cuDeviceGet", &first, 0) == 0;
}

}  // namespace
}  // namespace kg::harness::native

int main(int count, char** arguments) {
  using namespace kg::harness::native;
  if (count == 2 && std::string_view(arguments[1]) == "--flags") {
    print_compiler_flags();
    return 0;
  }
  if (count == 2 && std::string_view(arguments[1]) == "--gpu") return sees_a_gpu() ? 0 : 1;
  if (count != 1 || fcntl(kGateDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    fmt::print(stderr,
               "kernelgate starts this program. `--flags` prints a kernel's compiler flags.\n");
    return 2;
  }
  keep_freed_memory();
  Server().serve();
  // A kernel's destructors may wait for threads that a fork has lost.
  _exit(0);
}
