#include "gate/http/json.hpp"

#include <nlohmann/json.hpp>

namespace kg::http {

using nlohmann::json;

namespace {

constexpr int kDeepestWords = 4;
constexpr std::size_t kMostWordBytes = 600;

void gather(const json& value, const std::string& name, int depth, std::string& words) {
  if (value.is_string()) {
    words += (words.empty() ? "" : "; ") + name + value.get<std::string>();
  } else if (value.is_structured() && depth < kDeepestWords) {
    for (const auto& item : value.items()) {
      if (words.size() > kMostWordBytes) return;
      const bool named = value.is_object() && item.key() != "message";
      gather(item.value(), named ? item.key() + " " : name, depth + 1, words);
    }
  }
}

}  // namespace

Json::Json() : Json(std::make_shared<const json>(nullptr)) {}
Json::Json(const std::string& text) : Json(std::make_shared<const json>(text)) {}
Json::Json(std::int64_t number) : Json(std::make_shared<const json>(number)) {}

Json Json::object(const std::vector<std::pair<std::string, Json>>& fields) {
  json built = json::object();
  for (const auto& [name, field] : fields) {
    const json& value = *field.value_;
    if (!value.is_null() && !(value.is_string() && field.text().empty())) built[name] = value;
  }
  return Json(std::make_shared<const json>(std::move(built)));
}

Json Json::array(const std::vector<Json>& items) {
  json built = json::array();
  for (const Json& item : items) built.push_back(*item.value_);
  return Json(std::make_shared<const json>(std::move(built)));
}

Json Json::parse(std::string_view text) {
  json parsed = json::parse(text, nullptr, false);
  return parsed.is_discarded() ? Json() : Json(std::make_shared<const json>(std::move(parsed)));
}

Json Json::at(const std::string& path) const {
  const json::json_pointer pointer(path);
  if (!value_->contains(pointer)) return {};
  return Json(Part(value_, &value_->at(pointer)));
}

bool Json::is_null() const { return value_->is_null(); }
bool Json::is_array() const { return value_->is_array(); }

std::string Json::text(const std::string& path) const {
  const Json part = at(path);
  return part.value_->is_string() ? part.value_->get<std::string>() : "";
}

std::int64_t Json::number(const std::string& path) const {
  const Json part = at(path);
  return part.value_->is_number_integer() ? part.value_->get<std::int64_t>() : 0;
}

std::optional<bool> Json::flag(const std::string& path) const {
  const Json part = at(path);
  if (!part.value_->is_boolean()) return std::nullopt;
  return part.value_->get<bool>();
}

std::vector<Json> Json::items(const std::string& path) const {
  const Json part = at(path);
  std::vector<Json> found;
  if (!part.is_array()) return found;
  for (const json& item : *part.value_) found.push_back(Json(Part(value_, &item)));
  return found;
}

std::string Json::words() const {
  std::string words;
  gather(*value_, "", 0, words);
  return words;
}

std::string Json::dump() const {
  return value_->dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace kg::http
