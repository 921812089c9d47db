#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace kg::cli {

/// One subcommand. It hides CLI11, whose header takes ten seconds to compile.
/// A name without dashes is a positional argument.
class Command {
 public:
  Command(CLI::App& app, int& exit_code, std::span<char*> line)
      : app_(&app), exit_code_(&exit_code), line_(line) {}

  [[nodiscard]] Command subcommand(const std::string& name, const std::string& summary) const;

  void flag(const std::string& name, bool& value, const std::string& help) const;
  /// For T: std::string, int, std::optional of std::string, int and std::uint64_t, and
  /// std::vector<std::string>, which takes the option many times.
  template <typename T>
  void option(const std::string& name, const std::string& placeholder, T& value,
              const std::string& help) const;
  /// For T: std::string and std::vector<std::string>.
  template <typename T>
  void required(const std::string& name, const std::string& placeholder, T& value,
                const std::string& help) const;
  /// A program and its arguments, as typed after `--`.
  void program_to_run(std::vector<std::string>& words, const std::string& help) const;
  void footer(const std::string& text) const;
  /// What to do once the line is parsed; it returns the exit code.
  void action(std::function<int()> run) const;

 private:
  CLI::App* app_;
  int* exit_code_;
  std::span<char*> line_;
};

/// Parses the line, with the subcommands that `define` adds, and runs the one it names.
int dispatch(int argc, char** argv, const std::function<void(const Command&)>& define);

}  // namespace kg::cli
