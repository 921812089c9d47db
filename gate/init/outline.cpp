#include "gate/init/outline.hpp"

#include <fmt/format.h>

#include "gate/config/text.hpp"
#include "gate/git/repository.hpp"
#include "gate/init/assets.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/text.hpp"
#include "harness/process/command.hpp"

namespace kg::init {
namespace {

constexpr std::size_t kMaxSourceBytes = std::size_t{4} << 20;
constexpr double kTimeoutSeconds = 60;

std::string facts_about(const std::filesystem::path& file, const std::string& python) {
  const harness::RunOptions options{.input = read_file(file, kMaxSourceBytes),
                                    .timeout_seconds = kTimeoutSeconds};
  harness::Completed done;
  try {
    done = harness::run({.arguments = {python, "-I", "-c", assets::outline_py}}, options);
  } catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("{}; name an interpreter with --python", error.what()));
  }
  if (done.code == 0) return done.output;
  throw UsageError(config::printable(
      fmt::format("{} cannot parse {}: {}", python, file.string(), trimmed(done.errors))));
}

}  // namespace

std::vector<Definition> outline(const std::filesystem::path& file, const std::string& python) {
  std::vector<Definition> definitions;
  for (const std::string& line : split(facts_about(file, python), '\n')) {
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.size() == 2) {
      definitions.push_back({.name = fields[1],
                             .is_module = fields[0] == "module",
                             .takes_numpy = fields[0] == "numpy_function"});
    } else if (fields.size() > 2 && !definitions.empty()) {
      Definition& owner = definitions.back();
      (fields[0] == "init" ? owner.init_parameters : owner.parameters)
          .push_back({fields[1], fields[2], {fields.begin() + 3, fields.end()}});
    }
  }
  return definitions;
}

}  // namespace kg::init
