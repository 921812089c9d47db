#include "gate/forge/json.hpp"

#include <nlohmann/json.hpp>

namespace kg::forge {

using nlohmann::json;

/// A part of a document, which keeps the whole alive.
struct Json::Node {
  std::shared_ptr<const json> document;
  const json* value = nullptr;

  static Node owning(json root) {
    auto owned = std::make_shared<const json>(std::move(root));
    return {owned, owned.get()};
  }
};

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

Json::Json(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}
Json::Json() : Json(Node::owning(nullptr)) {}
Json::Json(const std::string& text) : Json(Node::owning(text)) {}
Json::Json(std::int64_t number) : Json(Node::owning(number)) {}

Json Json::object(const std::vector<std::pair<std::string, Json>>& fields) {
  json built = json::object();
  for (const auto& [name, field] : fields) {
    const json& value = *field.node_->value;
    if (!value.is_null() && !(value.is_string() && field.text().empty())) built[name] = value;
  }
  return Json(Node::owning(std::move(built)));
}

Json Json::array(const std::vector<Json>& items) {
  json built = json::array();
  for (const Json& item : items) built.push_back(*item.node_->value);
  return Json(Node::owning(std::move(built)));
}

Json Json::parse(std::string_view text) {
  json parsed = json::parse(text, nullptr, false);
  return parsed.is_discarded() ? Json() : Json(Node::owning(std::move(parsed)));
}

Json Json::at(const std::string& path) const {
  const json::json_pointer pointer(path);
  if (!node_->value->contains(pointer)) return {};
  return Json(Node{node_->document, &node_->value->at(pointer)});
}

bool Json::is_null() const { return node_->value->is_null(); }
bool Json::is_array() const { return node_->value->is_array(); }

std::string Json::text(const std::string& path) const {
  const Json part = at(path);
  return part.node_->value->is_string() ? part.node_->value->get<std::string>() : "";
}

std::int64_t Json::number(const std::string& path) const {
  const Json part = at(path);
  return part.node_->value->is_number_integer() ? part.node_->value->get<std::int64_t>() : 0;
}

std::optional<bool> Json::flag(const std::string& path) const {
  const Json part = at(path);
  if (!part.node_->value->is_boolean()) return std::nullopt;
  return part.node_->value->get<bool>();
}

std::vector<Json> Json::items(const std::string& path) const {
  const Json part = at(path);
  std::vector<Json> found;
  if (!part.is_array()) return found;
  for (const json& item : *part.node_->value) found.push_back(Json(Node{node_->document, &item}));
  return found;
}

std::string Json::words() const {
  std::string words;
  gather(*node_->value, "", 0, words);
  return words;
}

std::string Json::dump() const {
  return node_->value->dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace kg::forge
