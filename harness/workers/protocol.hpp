#pragma once

#include <sys/types.h>

#include <string>

/// The requests that make and bury workers. worker.cpp has the rest.
namespace kg::harness::protocol {

std::string fork_request();
pid_t forked_pid(const std::string& reply);
std::string reap_request(pid_t pid);
int reaped_status(const std::string& reply);
std::string preload_compiler_request();

}  // namespace kg::harness::protocol
