// Builds Nodes from yaml-cpp's events. Its own tree keeps duplicate keys, ignores merge keys and
// lets an alias hold itself.

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "gate/config/config.hpp"
#include "gate/config/node.hpp"
#include "gate/config/source.hpp"
#include "gate/config/text.hpp"

namespace kg::config {
namespace {

constexpr std::size_t kMaxKeyBytes = 200;
constexpr int kMaxDocuments = 16;

/// Turns a map's children from alternating keys and values into values that know their keys.
void pair_up(Node& map) {
  std::vector<Node> values;
  std::vector<Node> merged;
  std::map<std::string, int> lines;
  for (std::size_t i = 0; i + 1 < map.children.size(); i += 2) {
    const Node& key = map.children[i];
    Node& value = map.children[i + 1];
    value.key = key.text("a name as the key");
    value.key_place = key.place;
    if (value.key.size() > kMaxKeyBytes || has_control_character(value.key)) {
      key.fail_expecting(fmt::format("a key of one line and at most {} bytes", kMaxKeyBytes));
    }
    if (value.key == "<<" && key.style == Node::Style::plain) {
      for (const Node& source : value.items()) {
        const auto& entries = source.entries("an alias of a map, or a list of those");
        merged.insert(merged.end(), entries.begin(), entries.end());
      }
    } else if (const auto [first, fresh] = lines.emplace(value.key, key.place.line); fresh) {
      values.push_back(std::move(value));
    } else {
      key.fail(fmt::format("duplicate key {}, first given on line {}; keep one of them",
                           in_quotes(value.key), first->second));
    }
  }
  // Merged keys come first, overridden where they stand, since the order of inputs matters.
  map.children.clear();
  std::map<std::string, std::size_t> positions;
  for (Node& value : merged) {
    if (positions.emplace(value.key, positions.size()).second) {
      map.children.push_back(std::move(value));
    }
  }
  for (Node& value : values) {
    const auto found = positions.find(value.key);
    (found == positions.end() ? map.children.emplace_back() : map.children[found->second]) =
        std::move(value);
  }
}

class Builder : public YAML::EventHandler {
 public:
  Builder(const Source& source, std::shared_ptr<const Origin> origin)
      : source_(source), origin_(std::move(origin)) {}

  [[nodiscard]] Place place(const YAML::Mark& mark) const {
    return {origin_, std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1};
  }
  Node root() {
    if (root_.kind == Node::Kind::null) root_.place = place({});
    return std::move(root_);
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(start(Node::Kind::null, mark, ""), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) place(mark).fail("an alias cannot stand inside its own anchor");
    spend(found->second.node.weight, place(mark));
    limit_depth(found->second.height, mark);
    add(found->second.node, YAML::NullAnchor, found->second.height);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start(Node::Kind::scalar, mark, tag);
    if (!is_utf8(value)) node.fail(in_quotes(value) + " is not UTF-8; save the file as UTF-8");
    if (value.find('\0') != std::string::npos) node.fail("a value cannot hold a zero byte");
    node.scalar = value;
    if (tag == "!") {
      node.style = Node::Style::quoted;
      const auto typed = source_.check_quoted(static_cast<std::size_t>(mark.pos), node.place);
      if (typed) node.scalar = YAML::Load(*typed).Scalar();
    }
    if (tag.ends_with(":str")) node.style = Node::Style::tagged_as_text;
    node.weight += value.size();
    add(std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    limit_depth(1, mark);
    open_.push_back({start(Node::Kind::list, mark, tag), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    limit_depth(1, mark);
    open_.push_back({start(Node::Kind::map, mark, tag), anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    pair_up(open_.back().node);
    close();
  }

 private:
  struct Subtree {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t height = 0;
  };

  Node start(Node::Kind kind, const YAML::Mark& mark, const std::string& tag) {
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      place(mark).fail(in_quotes(tag) + " reads as a YAML tag; put the value in quotes");
    }
    spend(sizeof(Node), place(mark));
    return {.kind = kind, .place = place(mark), .weight = sizeof(Node)};
  }

  void spend(std::size_t weight, const Place& at) {
    spent_ += weight;
    if (spent_ <= kMaxExpandedBytes) return;
    at.fail(fmt::format("with its aliases the config expands past the limit of {} MiB; split it",
                        kMaxExpandedBytes >> 20));
  }

  void limit_depth(std::size_t more, const YAML::Mark& mark) const {
    if (open_.size() + more <= kMaxDepth) return;
    place(mark).fail(fmt::format("nested past the limit of {} levels", kMaxDepth));
  }

  void close() {
    Subtree done = std::move(open_.back());
    open_.pop_back();
    add(std::move(done.node), done.anchor, done.height + 1);
  }

  void add(Node node, YAML::anchor_t anchor, std::size_t height = 0) {
    if (anchor != YAML::NullAnchor) {
      spend(node.weight, node.place);
      anchors_[anchor] = {node, anchor, height};
    }
    if (!open_.empty()) {
      Subtree& parent = open_.back();
      parent.height = std::max(parent.height, height);
      parent.node.weight += node.weight;
      parent.node.children.push_back(std::move(node));
    } else if (root_.kind == Node::Kind::null) {
      root_ = std::move(node);
    } else if (node.kind != Node::Kind::null) {
      node.fail("a second YAML document starts here; remove the \"---\" or mend the indentation");
    }
  }

  const Source& source_;
  std::shared_ptr<const Origin> origin_;
  std::vector<Subtree> open_;
  std::map<YAML::anchor_t, Subtree> anchors_;
  Node root_;
  std::size_t spent_ = 0;
};

/// yaml-cpp names neither of these, and may trip over them many lines later or not at all.
void refuse_common_slips(const std::string& text, const Builder& builder, bool is_broken) {
  std::istringstream lines(text);
  Place at = builder.place({});
  for (std::string line; std::getline(lines, line); ++at.line) {
    if (line.starts_with("<<<<<<< ")) at.fail("a merge conflict is left here; resolve it");
    if (line.starts_with("```")) at.fail("a Markdown fence is not YAML; remove this line");
    const std::size_t content = line.find_first_not_of(" \t");
    if (content == std::string::npos || line[content] == '#') continue;
    if (const std::size_t tab = line.find('\t'); is_broken && tab < content) {
      at.column = static_cast<int>(tab) + 1;
      at.fail("YAML does not allow a tab in indentation; indent with spaces");
    }
  }
}

std::string mend_for(const std::string& message) {
  if (message.find("anchor") != std::string::npos || message.find("alias") != std::string::npos) {
    return "define the anchor first, or quote a value that starts with * or &";
  }
  if (message.find("EOF") != std::string::npos) return "close the quote that was left open";
  if (message.find("flow") != std::string::npos) return "close each [ and {, and check the commas";
  return "check the indentation, and quote a value that holds \": \"";
}

}  // namespace

Node load(std::string_view bytes, const std::string& origin, const std::string& folder) {
  const auto file = std::make_shared<const Origin>(Origin{origin, folder});
  if (bytes.size() > kMaxFileBytes) {
    Place{file, 1, 1}.fail(
        fmt::format("the file is past the limit of {} MiB; split it", kMaxFileBytes >> 20));
  }
  const Source source(bytes, origin);
  Builder builder(source, file);
  const std::string& text = source.text();
  refuse_common_slips(text, builder, /*is_broken=*/false);
  std::istringstream stream(text);
  try {
    YAML::Parser parser(stream);
    // On a stray comma, yaml-cpp reports empty documents for ever.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == kMaxDocuments) builder.place({}).fail("not valid YAML: a stray comma?");
    }
  } catch (const YAML::Exception& error) {
    refuse_common_slips(text, builder, /*is_broken=*/true);
    builder.place(error.mark)
        .fail(fmt::format("not valid YAML: {}; {}", error.msg, mend_for(error.msg)));
  }
  return builder.root();
}

}  // namespace kg::config
