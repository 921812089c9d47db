#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "harness/device/cupti.hpp"
#include "harness/device/kernels.hpp"

namespace kg::harness::device {
namespace {

// The driver's own numbers.
enum Error { kOutOfMemory = 2, kTakenByAnother = 46 };
enum Attribute { kProcessors = 16, kL2Bytes = 38, kMajor = 75, kMinor = 76 };
constexpr unsigned kNonBlocking = 1;

constexpr unsigned kBlocksPerProcessor = 8;
constexpr std::size_t kSumBytes = kDigestThreads * sizeof(std::uint64_t);

/// Shares the primary context with torch, and works on a stream of its own. What it allocates
/// lasts as long as the worker.
class Cuda : public Device {
 public:
  explicit Cuda(const std::string& cupti) : cupti_(cupti) {
    if (!driver_) {
      throw std::runtime_error("no NVIDIA driver is installed; use a GPU runner, or `device: cpu`");
    }
    call("cuInit", 0U);
    call("cuDeviceGet", &device_, 0);
    void* context = nullptr;
    call("cuDevicePrimaryCtxRetain", &context, device_);
    call("cuCtxSetCurrent", context);
    call("cuStreamCreate", &stream_, kNonBlocking);
    void* module = nullptr;
    call("cuModuleLoadData", &module, kKernels);
    call("cuModuleGetFunction", &clock_kernel_, module, "kernelgate_clock");
    call("cuModuleGetFunction", &digest_kernel_, module, "kernelgate_digest");
    blocks_ = kBlocksPerProcessor * attribute(kProcessors);
    filler_bytes_ = 2 * std::size_t{attribute(kL2Bytes)};
    call("cuMemAlloc_v2", &filler_, filler_bytes_);
    call("cuMemAlloc_v2", &sums_, kSumBytes);
    call("cuMemAllocHost_v2", &results_, kSumBytes);
    Cuda::record(true);
    Cuda::fill(sums_, 0, kSumBytes);
    cupti_.take();
  }

  [[nodiscard]] std::string describe() const override {
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    int version = 0;
    call("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device_);
    call("cuDeviceTotalMem_v2", &bytes, device_);
    call("cuDriverGetVersion", &version);
    using std::to_string;
    return name.data() + (", sm_" + to_string(attribute(kMajor))) + to_string(attribute(kMinor)) +
           ", " + to_string(bytes >> 20) + " MiB, driver for CUDA " + to_string(version / 1000) +
           "." + to_string(version % 1000 / 10);
  }

  void synchronise() override { call("cuCtxSynchronize"); }

  void flush_l2() override {
    // A GPU before Ampere refuses this, and has no lines that a kernel could hold on to.
    if (driver_.has("cuCtxResetPersistingL2Cache")) driver_.call("cuCtxResetPersistingL2Cache");
    // By reading, which leaves no dirty line for the kernel to write back.
    digest(filler_, filler_bytes_);
  }

  double measure_hertz(std::uint64_t ns) override {
    launch(clock_kernel_, 1, 1, results_, ns);
    finish();
    return 1e9 * static_cast<double>(results_[0]) / static_cast<double>(results_[1]);
  }

  void record(bool on) override { cupti_.record(on); }
  Activity take_activity() override { return cupti_.take(); }
  std::uint64_t now_ns() override { return cupti_.now_ns(); }

  void copy(void* into, const void* from, std::size_t size) override {
    call("cuMemcpyAsync", into, from, size, stream_);
    finish();
  }

  void fill(void* address, std::uint8_t byte, std::size_t size) override {
    call("cuMemsetD8Async", address, byte, size, stream_);
    finish();
  }

  std::uint64_t digest(const void* address, std::size_t size) override {
    const std::uint64_t words = size / sizeof(std::uint64_t);
    const auto blocks = std::min<std::uint64_t>(words / kDigestThreads + 1, blocks_);
    launch(digest_kernel_, static_cast<unsigned>(blocks), kDigestThreads, sums_, address, words);
    copy(results_, sums_, kSumBytes);
    // The sums are never cleared.
    const std::uint64_t total = std::reduce(results_, results_ + kDigestThreads);
    return total - std::exchange(total_, total);
  }

  bool pin(void* address, std::size_t size) override {
    return driver_.call("cuMemHostRegister_v2", address, size, 0U) == 0;
  }
  void unpin(void* address) override { call("cuMemHostUnregister", address); }

 private:
  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const int status = driver_.call(name, arguments...);
    if (status == 0) return;
    const char* text = nullptr;
    driver_.call("cuGetErrorString", status, &text);
    const std::string reason = "CUDA: " + (text != nullptr ? text : std::to_string(status));
    // A GPU in exclusive-process mode has room for one worker, as a full one has.
    if (status == kOutOfMemory || status == kTakenByAnother) throw OutOfMemory(reason);
    throw std::runtime_error(reason);
  }

  template <typename... Arguments>
  void launch(void* kernel, unsigned blocks, unsigned threads, Arguments... arguments) {
    std::array<void*, sizeof...(Arguments)> addresses{static_cast<void*>(&arguments)...};
    call("cuLaunchKernel", kernel, blocks, 1U, 1U, threads, 1U, 1U, 0U, stream_, addresses.data(),
         static_cast<void**>(nullptr));
  }

  void finish() { call("cuStreamSynchronize", stream_); }

  [[nodiscard]] unsigned attribute(Attribute which) const {
    int value = 0;
    call("cuDeviceGetAttribute", &value, which, device_);
    return static_cast<unsigned>(value);
  }

  LoadedLibrary driver_{"libcuda.so.1"};
  Cupti cupti_;
  int device_ = 0;
  void* stream_ = nullptr;
  void* clock_kernel_ = nullptr;
  void* digest_kernel_ = nullptr;
  unsigned blocks_ = 0;
  void* filler_ = nullptr;
  std::size_t filler_bytes_ = 0;
  void* sums_ = nullptr;
  std::uint64_t total_ = 0;
  /// Host memory that kernels can write.
  std::uint64_t* results_ = nullptr;
};

}  // namespace

std::unique_ptr<Device> open_device(const std::string& cupti) {
  return std::make_unique<Cuda>(cupti);
}

}  // namespace kg::harness::device
