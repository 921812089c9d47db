#include <cuda_runtime.h>

#include <array>

#include "harness/device/device.hpp"

namespace kg::harness::device {
namespace {

/// Twenty ticks of the timer where it is coarsest on current GPUs.
constexpr std::uint64_t kProbeNanoseconds = 20'000;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  const std::string reason = std::string("CUDA: ") + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(reason);
  throw std::runtime_error(reason);
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

int attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

__device__ std::uint64_t global_ns() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// Counts cycles from one tick of the timer to a later one, so that its coarseness does not matter.
__global__ void measure_clock(double* hertz) {
  const std::uint64_t entered = global_ns();
  std::uint64_t first = entered;
  while (first == entered) first = global_ns();
  const long long cycles = clock64();
  std::uint64_t last = first;
  while (last - first < kProbeNanoseconds) last = global_ns();
  *hertz = 1e9 * static_cast<double>(clock64() - cycles) / static_cast<double>(last - first);
}

/// Shares the primary context with torch. What it allocates lasts as long as the worker.
class Cuda : public Device {
 public:
  explicit Cuda(int driver) : driver_(driver) {
    check(cudaGetDeviceProperties(&properties_, 0));
    rated_hertz_ = 1e3 * attribute(cudaDevAttrClockRate);
    l2_bytes_ = static_cast<std::size_t>(attribute(cudaDevAttrL2CacheSize));
    check(cudaMalloc(&l2_filler_, l2_bytes_));
    check(cudaHostAlloc(&hertz_, sizeof *hertz_, cudaHostAllocMapped));
    for (cudaEvent_t& event : events_) check(cudaEventCreate(&event));
    // The first launch loads the module, and shows whether this GPU can run it.
    probe_clock(nullptr);
    synchronise();
  }

  std::string describe() const override {
    return std::string(properties_.name) + ", sm_" + std::to_string(properties_.major) +
           std::to_string(properties_.minor) + ", " +
           std::to_string(properties_.totalGlobalMem >> 20) + " MiB, driver for CUDA " +
           version_text(driver_);
  }

  void synchronise() override { check(cudaDeviceSynchronize()); }

  void flush_l2(Stream stream) override {
    check(cudaMemsetAsync(l2_filler_, 0, l2_bytes_, static_cast<cudaStream_t>(stream)));
  }

  void record(Event event, Stream stream) override {
    check(cudaEventRecord(events_[event == Event::stop], static_cast<cudaStream_t>(stream)));
  }

  double elapsed_ns() override {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, events_[0], events_[1]));
    return 1e6 * milliseconds;
  }

  void probe_clock(Stream stream) override {
    measure_clock<<<1, 1, 0, static_cast<cudaStream_t>(stream)>>>(hertz_);
    check(cudaGetLastError());
  }

  double probed_hertz() const override { return *hertz_; }
  double rated_hertz() const override { return rated_hertz_; }

  std::uint64_t used_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return total - free;
  }

  void fill(void* address, std::uint8_t byte, std::size_t size) override {
    check(cudaMemset(address, byte, size));
  }

 private:
  int driver_;
  cudaDeviceProp properties_{};
  double rated_hertz_ = 0;
  std::size_t l2_bytes_ = 0;
  void* l2_filler_ = nullptr;
  double* hertz_ = nullptr;
  std::array<cudaEvent_t, 2> events_{};
};

}  // namespace

std::unique_ptr<Device> open_device() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver));
  if (driver == 0) {
    throw std::runtime_error("no NVIDIA driver is installed; use a GPU runner, or `device: cpu`");
  }
  if (driver / 1000 < CUDART_VERSION / 1000) {
    throw std::runtime_error("the driver is for CUDA " + version_text(driver) +
                             " and kernelgate was built with " + version_text(CUDART_VERSION) +
                             "; update the driver, or build with an older toolkit");
  }
  return std::make_unique<Cuda>(driver);
}

}  // namespace kg::harness::device
