#pragma once

#include "gate/cli/command.hpp"

/// Each adds one subcommand to the program, and lives in the file of that name.
namespace kg::cli {

void add_check(const Command& program);
void add_verify(const Command& program);
void add_compare(const Command& program);
void add_selfcheck(const Command& program);
void add_record(const Command& program);
void add_init(const Command& program);
void add_post(const Command& program);
void add_sync(const Command& program);
void add_history(const Command& program);
void add_bisect(const Command& program);
void add_report(const Command& program);
void add_merge(const Command& program);
void add_profile(const Command& program);
void add_cost(const Command& program);
void add_optimize(const Command& program);
void add_audit(const Command& program);

}  // namespace kg::cli
