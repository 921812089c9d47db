#include "gate/init/outline.hpp"

#include <fmt/format.h>

#include "gate/config/text.hpp"
#include "gate/git/repository.hpp"
#include "gate/init/assets.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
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
      fmt::format("{} cannot parse {}: {}", python, file.string(), config::trimmed(done.errors))));
}

}  // namespace

std::vector<Callable> outline(const std::filesystem::path& file, const std::string& python) {
  std::vector<Callable> callables;
  for (const std::string& line : git::split(facts_about(file, python), '\n')) {
    const std::vector<std::string> fields = git::split(line, '\t');
    if (fields.size() == 2) {
      callables.push_back({.name = fields[1], .is_module = fields[0] == "module"});
    } else if (fields.size() > 2 && !callables.empty()) {
      Callable& owner = callables.back();
      (fields[0] == "init" ? owner.init_parameters : owner.parameters)
          .push_back({fields[1], fields[2], {fields.begin() + 3, fields.end()}});
    }
  }
  return callables;
}

}  // namespace kg::init
