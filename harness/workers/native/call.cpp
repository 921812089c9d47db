#include "harness/workers/native/call.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <torch/csrc/api/include/torch/version.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "harness/model/vocabulary.hpp"
#include "harness/process/waiting.hpp"
#include "harness/workers/native/error.hpp"
#include "harness/workers/native/system.hpp"

namespace kg::harness::native {
namespace {

constexpr std::size_t kAlignment = 256;

/// In the order of kDTypeNames.
constexpr std::array<at::ScalarType, kDTypeNames.size()> kScalarTypes{
    at::kDouble,      at::kFloat,         at::kHalf,         at::kBFloat16, at::kFloat8_e4m3fn,
    at::kFloat8_e5m2, at::kComplexDouble, at::kComplexFloat, at::kLong,     at::kInt,
    at::kShort,       at::kChar,          at::kByte,         at::kBool};

at::ScalarType scalar_type_named(const char* name) {
  const std::optional<DType> dtype = dtype_named(name);
  if (!dtype) throw Error("TypeError", std::string("there is no dtype ") + name);
  return kScalarTypes.at(static_cast<std::size_t>(*dtype));
}

std::string name_of_type(at::ScalarType type) {
  const auto index =
      static_cast<std::size_t>(std::ranges::find(kScalarTypes, type) - kScalarTypes.begin());
  return std::string(index < kDTypeNames.size() ? kDTypeNames[index] : c10::toString(type));
}

/// The number of elements from the first to the last.
std::int64_t span_of(const at::Tensor& tensor) {
  if (tensor.numel() == 0) return 0;
  std::int64_t span = 1;
  for (std::int64_t axis = 0; axis < tensor.dim(); ++axis) {
    span += (tensor.size(axis) - 1) * tensor.stride(axis);
  }
  return span;
}

std::vector<at::Tensor>& outputs_of(kg_call* call) {
  return *static_cast<std::vector<at::Tensor>*>(call->worker);
}

void* add_output(kg_call* call, const char* dtype, std::size_t rank, const std::int64_t* shape) {
  const at::IntArrayRef sizes(shape, rank);
  return outputs_of(call)
      .emplace_back(at::detail::empty_cpu(sizes, scalar_type_named(dtype)))
      .data_ptr();
}

void add_aten_output(kg_call* call, const void* tensor) {
  outputs_of(call).push_back(*static_cast<const at::Tensor*>(tensor));
}

struct Poison {
  explicit Poison(std::optional<std::uint8_t> byte) : active(byte) {
    if (active) poison_new_memory(byte);
  }
  ~Poison() {
    if (active) poison_new_memory(std::nullopt);
  }
  bool active;
};

}  // namespace

struct Call::State {
  /// What `arguments` point into.
  std::vector<Argument> given;
  std::vector<at::Tensor> tensors;

  std::vector<kg_argument> arguments;
  std::vector<at::Tensor> outputs;
  std::uint64_t seed = 0;
};

Call::Call(std::vector<Argument> arguments, std::span<std::byte> inputs, std::uint64_t seed)
    : state_(std::make_unique<State>()) {
  state_->given = std::move(arguments);
  state_->seed = seed;
  state_->tensors.reserve(state_->given.size());
  state_->outputs.reserve(4);
  for (const Argument& given : state_->given) {
    kg_argument& argument = state_->arguments.emplace_back();
    argument.name = given.name.c_str();
    if (const auto* placed = std::get_if<Placed>(&given.held)) {
      argument.kind = KG_TENSOR;
      argument.data = &inputs[placed->offset];
      argument.dtype = placed->dtype.c_str();
      argument.rank = placed->shape.size();
      argument.shape = placed->shape.data();
      argument.strides = placed->strides.data();
      argument.aten = &state_->tensors.emplace_back(
          at::from_blob(argument.data, placed->shape, placed->strides,
                        at::TensorOptions(scalar_type_named(argument.dtype))));
    } else if (const auto* integer = std::get_if<std::int64_t>(&given.held)) {
      argument.kind = KG_INTEGER;
      argument.integer = *integer;
      argument.real = static_cast<double>(*integer);
    } else if (const auto* real = std::get_if<double>(&given.held)) {
      argument.kind = KG_REAL;
      argument.real = *real;
    } else if (const auto* text = std::get_if<std::string>(&given.held)) {
      argument.kind = KG_TEXT;
      argument.text = text->c_str();
    }
  }
}

Call::Call(Call&&) noexcept = default;
Call& Call::operator=(Call&&) noexcept = default;
Call::~Call() = default;

double Call::time(KernelFunction kernel, std::optional<std::uint8_t> poison) {
  kg_call call{.arguments = state_->arguments.data(),
               .count = state_->arguments.size(),
               .seed = state_->seed,
               .output = add_output,
               .output_aten = add_aten_output,
               .worker = &state_->outputs};
  at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(state_->seed);
  const Poison poisoned(poison);
  const Stopwatch clock;
  const char* refusal = kernel(&call);
  const double seconds = clock.seconds();
  if (refusal != nullptr) throw Error("an error", refusal);
  return seconds * 1e9;
}

std::size_t Call::output_count() const { return state_->outputs.size(); }

std::optional<Placed> Call::copy_out(std::size_t index, Results& results) const {
  at::Tensor tensor = state_->outputs.at(index);
  if (!tensor.defined()) return std::nullopt;
  if (!tensor.is_cpu()) throw Error("TypeError", "an output is not on the CPU");
  if (tensor.layout() != at::kStrided) tensor = tensor.to_dense();
  if (tensor.is_conj() || tensor.is_neg()) tensor = tensor.resolve_conj().resolve_neg();
  if (span_of(tensor) > 2 * tensor.numel()) tensor = tensor.contiguous();

  const std::size_t bytes = static_cast<std::size_t>(span_of(tensor)) * tensor.itemsize();
  const std::size_t offset = results.used;
  if (offset + bytes > results.memory.size()) {
    throw Error("MemoryError", "the outputs do not fit in this machine's memory");
  }
  if (bytes > 0) std::memcpy(&results.memory[offset], tensor.const_data_ptr(), bytes);
  results.used += (bytes + kAlignment - 1) / kAlignment * kAlignment;
  return Placed{name_of_type(tensor.scalar_type()), tensor.sizes().vec(), tensor.strides().vec(),
                offset};
}

void set_torch_threads(int threads) { at::set_num_threads(threads); }
int torch_threads() { return at::get_num_threads(); }
std::string torch_version() { return TORCH_VERSION; }

std::string torch_abi_flag() {
  return "-D_GLIBCXX_USE_CXX11_ABI=" + std::to_string(_GLIBCXX_USE_CXX11_ABI);
}

}  // namespace kg::harness::native
