#include "gate/config/node.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/config.hpp"
#include "gate/config/text.hpp"
#include "gate/support/errors.hpp"

namespace kg::config {

void Place::fail(std::string_view message) const {
  const std::string position = line == 0 ? "" : fmt::format(":{}:{}", line, column);
  throw UsageError(printable(fmt::format("{}{}: {}", origin->name, position, message)));
}

Node Node::argument(const std::string& option, std::string text) {
  return {.kind = Kind::scalar,
          .scalar = std::move(text),
          .place = {.origin = std::make_shared<const Origin>(Origin{option})}};
}

std::string Node::text(std::string_view expected) const {
  std::string value = trimmed(scalar);
  if (value.empty()) fail_expecting(expected);
  return value;
}

std::vector<Node> Node::items() const {
  std::vector<Node> all = is_list() ? children : std::vector<Node>{*this};
  for (Node& item : all) item.key = key;
  return all;
}

const std::vector<Node>& Node::entries(std::string_view expected) const {
  if (!is_map()) fail_expecting(expected);
  return children;
}

const Node* Node::find(std::string_view name) const {
  if (!is_map()) return nullptr;
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

void Node::allow_only(const std::vector<std::string>& keys) const {
  for (const Node& entry : entries(fmt::format("a map with keys such as \"{}:\"", keys.front()))) {
    if (std::ranges::find(keys, entry.key) == keys.end()) entry.fail_as_unknown_key(keys);
  }
}

void Node::allow_copies(std::size_t copied_weight, std::size_t copies) const {
  if (copied_weight * copies <= kMaxExpandedBytes) return;
  fail(fmt::format("what these {} inherit expands past the limit of {} MiB; split the config",
                   copies, kMaxExpandedBytes >> 20));
}

void Node::fail(std::string_view message) const {
  // An empty value has no place of its own: the parser gives that of whatever follows it.
  const Place& at = kind == Kind::null && key_place.origin ? key_place : place;
  at.fail(key.empty() ? std::string(message) : fmt::format("{}: {}", key, message));
}

void Node::fail_expecting(std::string_view expected) const {
  std::string found = is_map() ? "a map" : "a list";
  if (kind == Kind::null) found = "nothing";
  if (kind == Kind::scalar) found = in_quotes(scalar);
  fail(fmt::format("expected {}, found {}", expected, found));
}

void Node::fail_as_unknown_key(const std::vector<std::string>& keys) const {
  const bool is_glued = key.find_first_of(":=") != std::string::npos;
  key_place.fail(fmt::format(
      "unknown key {}{}", in_quotes(key),
      is_glued ? "; write \"key: value\", with a colon and a space" : suggestion(key, keys)));
}

}  // namespace kg::config
