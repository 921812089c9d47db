#include "gate/config/validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/config/text.hpp"
#include "gate/config/workload.hpp"

namespace kg::config {
namespace {

using harness::DType;
using harness::Role;
using harness::Sizes;
using harness::TensorSpec;
using harness::Value;

/// Thrown without a context, which validate_case() adds.
using Invalid = harness::ExpressionError;

constexpr double kGiB = 0x1p30;

/// The half-open span of an integer dtype.
std::pair<double, double> span_of(DType dtype) {
  if (dtype == DType::boolean) return {0, 2};
  const double count = std::ldexp(1, static_cast<int>(8 * bytes_of(dtype)));
  return is_unsigned(dtype) ? std::pair{0.0, count} : std::pair{-count / 2, count / 2};
}

void validate_values(const TensorSpec& tensor, DType dtype, const Sizes& sizes) {
  const double low = tensor.range ? tensor.range->low.real(sizes) : 0;
  const double high = tensor.range ? tensor.range->high.real(sizes) : 1;
  if (low >= high) {
    throw Invalid(
        fmt::format("the range [{}, {}] is empty, as its upper end is left out", low, high));
  }
  if (is_floating(dtype)) return;
  if (!tensor.range && !tensor.data && (tensor.role == Role::in || tensor.role == Role::inout)) {
    throw Invalid(
        fmt::format("{} values need a range, such as \"range: [0, 10]\"", name_of(dtype)));
  }
  const auto [least, past] = span_of(dtype);
  if (low < least || high > past || low != std::floor(low) || high != std::floor(high)) {
    throw Invalid(fmt::format("the range [{}, {}] does not fit {}", low, high, name_of(dtype)));
  }
  for (const double extra : tensor.extra_values) {
    if (extra >= least && extra < past && extra == std::floor(extra)) continue;
    throw Invalid(fmt::format("the extra value {} does not fit {}", extra, name_of(dtype)));
  }
}

/// Gives the tensor's bytes in the widest of the cells' dtypes.
double validate_tensor(const TensorSpec& tensor, const std::vector<DType>& dtypes,
                       const Sizes& sizes) {
  double elements = 1;
  for (const harness::Expression& expression : tensor.shape) {
    const std::int64_t size = expression.whole(sizes);
    if (size < 0) {
      throw Invalid(fmt::format("a size cannot be negative, as {} is; name it in \"dims:\"",
                                expression.text()));
    }
    elements *= static_cast<double>(size);
  }
  std::size_t widest = 0;
  for (const DType dtype : tensor.dtype ? std::vector{*tensor.dtype} : dtypes) {
    validate_values(tensor, dtype, sizes);
    widest = std::max(widest, bytes_of(dtype));
  }
  return elements * static_cast<double>(widest);
}

void validate_value(const Value& value, const Sizes& sizes) {
  value.for_each_expression(
      [&](const harness::Expression& each) { static_cast<void>(each.real(sizes)); });
}

/// What it takes to work a declaration out at one batch size, in characters of expressions.
constexpr std::size_t kWorkOfAnItem = 8;
constexpr std::size_t kMaxWork = std::size_t{1} << 24;

std::size_t work_of(const harness::Expression& each) { return kWorkOfAnItem + each.text().size(); }

// NOLINTBEGIN(misc-no-recursion): as deep as the YAML, which is limited.
std::size_t work_of(const Value& value) {
  if (const auto* expression = std::get_if<harness::Expression>(&value.held))
    return work_of(*expression);
  std::size_t work = 1;
  const auto* map = std::get_if<Value::Map>(&value.held);
  if (const auto* items = map != nullptr ? &map->values : std::get_if<Value::List>(&value.held)) {
    for (const Value& item : *items) work += work_of(item);
  }
  return work;
}

std::size_t work_of(const harness::InputSpec& input) {
  std::size_t work = kWorkOfAnItem;
  if (const auto* tensor = std::get_if<TensorSpec>(&input.what)) {
    for (const harness::Expression& size : tensor->shape) work += work_of(size);
    for (const harness::Expression& stride : tensor->strides) work += work_of(stride);
    if (tensor->range) work += work_of(tensor->range->low) + work_of(tensor->range->high);
    work += tensor->extra_values.size();
  } else if (const auto* value = std::get_if<Value>(&input.what)) {
    work += work_of(*value);
  } else if (const auto* group = std::get_if<harness::InputGroup>(&input.what)) {
    if (group->count) work += work_of(*group->count);
    for (const harness::InputSpec& item : group->items) work += work_of(item);
  }
  return work;
}
// NOLINTEND(misc-no-recursion)

std::size_t work_of(const harness::Workload& workload) {
  std::size_t work = kWorkOfAnItem * workload.dims.size();
  for (const harness::InputSpec& input : workload.inputs) work += work_of(input);
  if (workload.init) {
    for (const auto& argument : *workload.init) work += work_of(argument.second);
  }
  return work;
}

struct Extent {
  double bytes = 0;
  double leaves = 0;
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as the YAML, which is limited.
Extent validate_input(const harness::InputSpec& input, const std::vector<DType>& dtypes,
                      const Sizes& sizes) {
  if (const auto* tensor = std::get_if<TensorSpec>(&input.what))
    return {validate_tensor(*tensor, dtypes, sizes), 1};
  if (const auto* value = std::get_if<Value>(&input.what)) validate_value(*value, sizes);
  const auto* group = std::get_if<harness::InputGroup>(&input.what);
  if (group == nullptr) return {0, 1};
  const auto count = static_cast<double>(group->count ? group->count->whole(sizes) : 1);
  if (count < 0) throw Invalid("its count cannot be negative");
  Extent all;
  for (const harness::InputSpec& item : group->items) {
    const Extent one = validate_input(item, dtypes, sizes);
    all = {all.bytes + count * one.bytes, all.leaves + count * std::max(one.leaves, 1.0)};
  }
  return all;
}

Sizes sizes_of(const harness::Workload& workload, std::optional<std::int64_t> batch) {
  Sizes sizes;
  for (const harness::Dim& dim : workload.dims) {
    sizes[dim.name] = dim.size;
    if (dim.name == harness::kBatch && batch && !allows(dim, *batch)) {
      throw Invalid("this breaks the constraints on batch in \"dims:\"; give other batch sizes");
    }
  }
  if (batch) sizes[harness::kBatch] = *batch;
  return sizes;
}

void validate_case(const Kernel& kernel, const harness::Workload& workload,
                   std::optional<std::int64_t> batch) {
  std::string input_name;
  try {
    const Sizes sizes = sizes_of(workload, batch);
    if (workload.init) {
      for (const auto& argument : *workload.init) validate_value(argument.second, sizes);
    }
    double bytes = 0;
    for (const harness::InputSpec& input : workload.inputs) {
      input_name = input.name;
      if (std::holds_alternative<harness::Generated>(input.what) && !workload.generator) {
        throw Invalid("it is generated, but there is no \"generator:\"");
      }
      const Extent extent = validate_input(input, kernel.dtypes, sizes);
      bytes += extent.bytes;
      if (extent.leaves > static_cast<double>(harness::kMaxInputLeaves)) {
        throw Invalid(fmt::format("it holds {} items, past the limit of {}; use a smaller count",
                                  extent.leaves, harness::kMaxInputLeaves));
      }
      if (bytes > static_cast<double>(harness::kMaxInputBytes)) {
        throw Invalid(
            fmt::format("the inputs take {:.4g} GiB, past the limit of {} GiB; use smaller sizes",
                        bytes / kGiB, harness::kMaxInputBytes >> 30));
      }
    }
  } catch (const Invalid& invalid) {
    std::string context = "kernel " + in_quotes(kernel.name);
    if (!workload.case_name.empty()) context += ", case " + in_quotes(workload.case_name);
    if (!input_name.empty()) context += ", input " + in_quotes(input_name);
    if (batch) context += fmt::format(", at batch {}", *batch);
    throw InvalidKernel(context + ": " + invalid.what(), input_name);
  }
}

}  // namespace

void validate(const Kernel& kernel) {
  if (kernel.settings.device != harness::Device::cuda &&
      std::ranges::count(kernel.runtimes, harness::Runtime::cuda_graphs) > 0) {
    throw InvalidKernel(
        fmt::format("kernel {}: cuda_graphs needs \"device: cuda\"", in_quotes(kernel.name)), "");
  }
  for (const Case& each : kernel.cases) {
    if (each.batch_sizes.empty()) validate_case(kernel, each.workload, std::nullopt);
    for (const std::int64_t batch : each.batch_sizes) validate_case(kernel, each.workload, batch);
  }
}

void Totals::add(const Kernel& kernel) {
  for (const Case& each : kernel.cases) {
    const std::size_t points =
        kernel.dtypes.size() * std::max<std::size_t>(each.batch_sizes.size(), 1);
    cells += kernel.runtimes.size() * points;
    work += work_of(each.workload) * points;
  }
  if (cells > kMaxCells) {
    throw InvalidKernel(
        fmt::format("kernel {} brings the cells to {}, past the limit of {}; use fewer "
                    "cases, runtimes, dtypes or batch sizes",
                    in_quotes(kernel.name), cells, kMaxCells),
        "");
  }
  if (work > kMaxWork) {
    throw InvalidKernel(
        fmt::format(
            "kernel {} brings the inputs' descriptions, once for each dtype and batch size, "
            "past the limit of {} MiB; use fewer of those, or a \"generator:\"",
            in_quotes(kernel.name), kMaxWork >> 20),
        "");
  }
}

std::vector<harness::Runtime> fitting(const Kernel& kernel,
                                      std::vector<harness::Runtime> runtimes) {
  std::erase_if(runtimes, [&](harness::Runtime runtime) {
    if (is_compiled(runtime) && kernel.location.framework == harness::Framework::numpy) return true;
    return (runtime == harness::Runtime::libtorch) == kernel.location.library.empty();
  });
  return runtimes;
}

}  // namespace kg::config
