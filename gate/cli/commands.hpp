#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <span>

/// Each adds one subcommand to the program, and lives in the file of that name.
namespace kg::cli {

void add_check(CLI::App& program, std::span<char*> line);
void add_verify(CLI::App& program, std::span<char*> line);
void add_compare(CLI::App& program);
void add_selfcheck(CLI::App& program);
void add_record(CLI::App& program, std::span<char*> line);
void add_init(CLI::App& program);
void add_post(CLI::App& program);
void add_sync(CLI::App& program);
void add_history(CLI::App& program);
void add_bisect(CLI::App& program);
void add_report(CLI::App& program);
void add_merge(CLI::App& program);
void add_profile(CLI::App& program);
void add_cost(CLI::App& program);
void add_optimize(CLI::App& program);
void add_audit(CLI::App& program);

/// What to do once the line is parsed; it returns the exit code.
inline void set_action(CLI::App& command, std::function<int()> run) {
  command.callback([run = std::move(run)] { throw CLI::RuntimeError(run()); });
}

}  // namespace kg::cli
