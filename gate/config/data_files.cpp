#include "gate/config/data_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "gate/config/text.hpp"
#include "gate/support/errors.hpp"

namespace kg::config {
namespace {

using harness::StoredValues;

constexpr std::size_t kMaxDataRank = 16;

std::int64_t element_of(const nlohmann::json& item) {
  if (item.is_boolean()) return item.get<bool>() ? 1 : 0;
  const bool too_large = item.is_number_unsigned() &&
                         item.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
  if (item.is_number_integer() && !too_large) return item.get<std::int64_t>();
  if (item.is_number_float()) {
    const double real = item.get<double>();
    if (real == std::floor(real) && std::abs(real) < 0x1p53) return static_cast<std::int64_t>(real);
  }
  throw UsageError(fmt::format("it holds {} where a whole number, true or false should be",
                               item.is_number() ? item.dump() : item.type_name()));
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxDataRank.
void flatten_data(const nlohmann::json& item, std::size_t axis, StoredValues& stored) {
  if (axis == stored.shape.size()) {
    stored.values.push_back(element_of(item));
    return;
  }
  if (!item.is_array() || std::cmp_not_equal(item.size(), stored.shape[axis])) {
    throw UsageError("its rows differ in length");
  }
  for (const nlohmann::json& inner : item) flatten_data(inner, axis + 1, stored);
}

bool fits_dtype(std::int64_t value, harness::DType dtype) {
  if (dtype == harness::DType::int64) return true;
  if (dtype == harness::DType::boolean) return value == 0 || value == 1;
  const std::int64_t count = std::int64_t{1} << (8 * bytes_of(dtype));
  const std::int64_t least = dtype == harness::DType::uint8 ? 0 : -count / 2;
  return value >= least && value < least + count;
}

class DataLoader {
 public:
  explicit DataLoader(const FileReader& read) : read_(read) {}

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the YAML, which is limited.
  void fill(std::vector<harness::InputSpec>& inputs, Case& owner) {
    for (harness::InputSpec& input : inputs) {
      if (auto* group = std::get_if<harness::InputGroup>(&input.what)) fill(group->items, owner);
      auto* tensor = std::get_if<harness::TensorSpec>(&input.what);
      if (tensor == nullptr || !tensor->data) continue;
      tensor->data->stored = stored_at(tensor->data->path);
      require_fit(*tensor, owner);
    }
  }

 private:
  std::shared_ptr<const StoredValues> stored_at(const std::string& path) {
    auto& stored = files_[path];
    if (stored) return stored;
    const std::optional<std::string> text = read_(path);
    if (!text) {
      throw UsageError(
          fmt::format("there is no file {}; commit it with the config", in_quotes(path)));
    }
    return stored = std::make_shared<const StoredValues>(parse_data(*text, path));
  }

  static void require_fit(const harness::TensorSpec& tensor, Case& owner) {
    const harness::DataFile& file = tensor.data.value();
    for (const std::int64_t value : file.stored->values) {
      if (fits_dtype(value, tensor.dtype.value())) continue;
      throw UsageError(fmt::format("{} holds {}, which does not fit {}", in_quotes(file.path),
                                   value, name_of(*tensor.dtype)));
    }
    std::vector<harness::Dim>& dims = owner.workload.dims;
    harness::Sizes sizes;
    for (const harness::Dim& dim : dims) sizes[dim.name] = dim.size;
    for (const std::int64_t batch :
         owner.batch_sizes.empty() ? std::vector<std::int64_t>{1} : owner.batch_sizes) {
      sizes[harness::kBatch] = batch;
      std::vector<std::int64_t> shape;
      for (const harness::Expression& length : tensor.shape) shape.push_back(length.whole(sizes));
      // Nested lists say nothing of the lengths inside an empty one.
      if (const auto empty = std::ranges::find(shape, 0); empty != shape.end()) {
        shape.erase(empty + 1, shape.end());
      }
      if (shape == file.stored->shape) continue;
      throw UsageError(fmt::format("{} has the shape {}, and its input {}; change one of them",
                                   in_quotes(file.path), file.stored->shape, shape));
    }
    for (const harness::Expression& length : tensor.shape) {
      for (const std::string& name : length.names()) {
        const auto found = std::ranges::find(dims, name, &harness::Dim::name);
        harness::Dim& dim = found != dims.end() ? *found : dims.emplace_back(harness::Dim{name});
        dim.min = dim.max = sizes.at(name);
      }
    }
  }

  const FileReader& read_;
  std::map<std::string, std::shared_ptr<const StoredValues>> files_;
};

}  // namespace

StoredValues parse_data(std::string_view text, const std::string& path) {
  const auto refusal = [&](const char* cause) {
    return UsageError(fmt::format(
        "{} is not a tensor's values: {}; write them as json.dump(tensor.tolist(), file) does",
        in_quotes(path), printable(cause)));
  };
  if (text.size() > kMaxDataFileBytes) {
    throw UsageError(fmt::format("{} is past the limit of {} MiB; make it with a \"generator:\"",
                                 in_quotes(path), kMaxDataFileBytes >> 20));
  }
  try {
    const auto root = nlohmann::json::parse(text);
    StoredValues stored;
    for (const nlohmann::json* item = &root; item->is_array(); item = &item->front()) {
      stored.shape.push_back(static_cast<std::int64_t>(item->size()));
      if (stored.shape.size() > kMaxDataRank) throw UsageError("it has over 16 dimensions");
      if (item->empty()) break;
    }
    flatten_data(root, 0, stored);
    return stored;
  } catch (const nlohmann::json::parse_error& error) {
    throw refusal(fmt::format("it is not JSON in UTF-8, from byte {} on", error.byte).c_str());
  } catch (const nlohmann::json::out_of_range&) {
    throw refusal("a number is too large");
  } catch (const UsageError& error) {
    throw refusal(error.what());
  }
}

void load_data(Config& config, const FileReader& read) {
  DataLoader loader(read);
  for (Kernel& kernel : config.kernels) {
    try {
      for (Case& each : kernel.cases) loader.fill(each.workload.inputs, each);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("kernel {}: {}", in_quotes(kernel.name), error.what()));
    }
  }
}

}  // namespace kg::config
