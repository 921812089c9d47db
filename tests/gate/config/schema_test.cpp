#include <doctest/doctest.h>

#include <set>

#include "gate/config/keys.hpp"
#include "gate/config/node.hpp"
#include "gate/support/files.hpp"
#include "tests/gate/config/support.hpp"

namespace kg::config {
namespace {

using Words = std::set<std::string>;

const Node& schema_at(const std::vector<std::string>& path) {
  static const Node root = load(read_file("kernelgate.schema.json", kMaxFileBytes), "schema");
  const Node* node = &root;
  for (const std::string& key : path) {
    node = node->find(key);
    REQUIRE_MESSAGE(node != nullptr, key);
  }
  return *node;
}

Words keys_of(const Node& map) {
  Words words;
  for (const Node& entry : map.children) words.insert(entry.key);
  return words;
}

std::string as_yaml(const Node& node) {
  if (node.kind == Node::Kind::scalar) return '"' + node.scalar + '"';
  std::string text;
  for (const Node& child : node.children) {
    text += (node.is_map() ? child.key + ": " : "") + as_yaml(child) + ", ";
  }
  return node.is_map() ? "{" + text + "}" : "[" + text + "]";
}

TEST_CASE("the schema has the parser's keys, and no others") {
  CHECK(keys_of(schema_at({"properties"})) ==
        Words(keys::top_level().begin(), keys::top_level().end()));
  for (const auto& [name, known] :
       std::map<std::string, keys::Keys>{{"kernel", keys::kernel()},
                                         {"suite", keys::suite()},
                                         {"case", keys::named_case()},
                                         {"dim", keys::dim()},
                                         {"tensor", keys::tensor()},
                                         {"tolerance", keys::tolerance()},
                                         {"compile", keys::compile()},
                                         {"cost", keys::cost()}}) {
    INFO(std::string(name));
    CHECK(keys_of(schema_at({"definitions", name, "properties"})) ==
          Words(known.begin(), known.end()));
  }
}

TEST_CASE("the parser takes each setting's examples") {
  for (const std::string& key : keys::settings()) {
    for (const Node& example : schema_at({"properties", key, "examples"}).children) {
      CHECK(refusal(with("") + key + ": " + as_yaml(example)) == "");
    }
  }
}

TEST_CASE(
    "the schema's choices are ones that the parser takes, and cover every dtype and runtime") {
  Words offered;
  const auto offer = [&](const std::vector<std::string>& path, const std::string& before,
                         const std::string& after = "") {
    for (const Node& choice : schema_at(path).children) {
      offered.insert(choice.scalar);
      const std::string where =
          choice.scalar == "libtorch" ? "library: k.so, inputs: {x: [1]}" : "file: k.py";
      CHECK(refusal("device: cuda\nkernels: {k: {" + where + ", " + before + as_yaml(choice) +
                    after + "}}") == "");
    }
  };
  offer({"definitions", "dtype", "enum"}, "dtypes: ");
  offer({"definitions", "runtime", "enum"}, "runtimes: ");
  offer({"properties", "device", "enum"}, "device: ");
  offer({"properties", "on_undecided", "enum"}, "on_undecided: ");
  offer({"definitions", "compile", "properties", "mode", "enum"}, "compile: {mode: ", "}");
  for (const std::string key : {"role", "layout"}) {
    offer({"definitions", "tensor", "properties", key, "enum"},
          "inputs: {x: {shape: [2, 2, 2], " + key + ": ", "}}");
  }
  for (const auto name : harness::kDTypeNames) CHECK(offered.contains(std::string(name)));
  for (const auto name : harness::kRuntimeNames) CHECK(offered.contains(std::string(name)));
}

TEST_CASE("the manual names every key, and its examples are read") {
  const std::string manual = read_file("docs/config.md", kMaxFileBytes);
  for (const auto* known : {&keys::kernel(), &keys::named_case(), &keys::dim(), &keys::tensor(),
                            &keys::compile(), &keys::cost()}) {
    for (const std::string& key : *known) {
      CHECK_MESSAGE(std::min(manual.find('`' + key + '`'), manual.find(key + ": ")) < manual.size(),
                    key);
    }
  }
  const std::string fence = "```yaml";
  int examples = 0;
  for (auto at = manual.find(fence); at != std::string::npos;
       at = manual.find(fence, at), ++examples) {
    at += fence.size();
    CHECK(refusal(manual.substr(at, manual.find("```", at) - at)) == "");
  }
  CHECK(examples > 0);
}

}  // namespace
}  // namespace kg::config
