#include "gate/record/outline.hpp"

#include <fmt/format.h>

#include <fstream>
#include <memory>
#include <sstream>

#include "gate/record/assets.hpp"
#include "gate/record/lines.hpp"

namespace kg::record {

std::vector<Outline> outlines_of(const std::vector<std::string>& sources,
                                 const std::filesystem::path& python) {
  if (sources.empty()) return {};
  const harness::Completed done = harness::run(
      {.arguments = {python, "-I", "-S", "-c", assets::kernelgate_outline_py}, .folder = "/"},
      {.input = dumped(sources)});
  if (done.code != 0) {
    throw std::runtime_error(fmt::format("{} {} while it read the changed files: {}",
                                         python.string(), done.ending, done.errors));
  }
  static const std::map<std::string, Definition::Kind> kinds{
      {"function", Definition::Kind::function},
      {"value", Definition::Kind::value},
      {"import", Definition::Kind::import},
      {"other", Definition::Kind::other}};
  std::vector<Outline> outlines;
  for (const nlohmann::json& parts : nlohmann::json::parse(done.output)) {
    Outline& outline = outlines.emplace_back();
    for (const nlohmann::json& part : parts) {
      outline.push_back(
          {kinds.at(part.at("kind")), part.at("name"), part.at("first"), part.at("last"),
           part.at("digest"), part.at("mentions").get<std::set<std::string>>(),
           part.at("decorators").get<std::set<std::string>>(), part.at("parameters")});
    }
  }
  return outlines;
}

Outliner outliner_of(const std::filesystem::path& tree, const std::filesystem::path& python) {
  return [tree, python, known = std::make_shared<Outlines>()](const std::set<std::string>& paths) {
    std::vector<std::string> sources;
    for (const std::string& path : paths) {
      if (!known->contains(path)) sources.push_back(source_at(tree / path));
    }
    std::vector<Outline> made = outlines_of(sources, python);
    Outlines outlines;
    for (auto next = made.begin(); const std::string& path : paths) {
      if (!known->contains(path)) known->emplace(path, std::move(*next++));
      outlines[path] = known->at(path);
    }
    return outlines;
  };
}

std::string source_at(const std::filesystem::path& file) {
  std::ostringstream text;
  std::error_code unreadable;
  if (is_regular_file(file, unreadable)) text << std::ifstream(file).rdbuf();
  return text.str();
}

std::map<std::string, std::string> digests_in(const Outline& outline) {
  std::map<std::string, std::string> digests;
  for (const Definition& each : outline) digests[each.name] += each.digest;
  return digests;
}

}  // namespace kg::record
