#pragma once

#include <functional>
#include <map>

#include "gate/record/draft.hpp"
#include "gate/workflows/gate.hpp"

/// Whether new kernels pass against themselves.
namespace kg::workflows {

/// Why the gate does not pass a kernel, or one of its cases.
struct Setback {
  /// Empty if it is the whole kernel's.
  std::string case_name;
  std::string reason;
  std::string log_tail;
};

/// By the kernel's name. One that passes has no entry.
using Setbacks = std::map<std::string, std::vector<Setback>>;

/// Of a run that had the same code on both sides.
Setbacks setbacks_in(const report::Report& report, const std::vector<std::string>& kernels);

struct Rehearsal {
  std::filesystem::path root;
  /// In place of the usual interpreter, unless empty.
  std::string python;
  Gate gate;
};

/// Verifies these kernels of a config, with the working tree as both sides.
Setbacks rehearse(const Rehearsal& rehearsal, const std::string& config,
                  const std::vector<std::string>& kernels);

struct Tried {
  /// With the cases that pass, or with all if none does.
  record::Draft draft;
  bool is_ready = false;
  std::vector<Setback> setbacks;
};

/// Tries every case, by as many calls of `trial` as that takes.
std::vector<Tried> try_drafts(
    const std::vector<record::Draft>& drafts,
    const std::function<Setbacks(const std::vector<record::Draft>&)>& trial);

/// The same by rehearse(). `config_with` gives the config that has these lines among its kernels.
std::vector<Tried> try_drafts(const Rehearsal& rehearsal, const std::vector<record::Draft>& drafts,
                              const std::function<std::string(const std::string&)>& config_with);

}  // namespace kg::workflows
