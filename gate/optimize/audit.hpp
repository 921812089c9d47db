#pragma once

#include <string>
#include <vector>

#include "gate/optimize/run_log.hpp"

namespace kg::optimize {

struct Audit {
  bool passed = false;
  /// One sentence: what matches, or where the first difference is.
  std::string finding;
};

/// Compares the commit's file, byte for byte, with the run's winner as the raw reply has it.
/// The commit that `optimize` made must also change nothing else.
Audit audit(const git::Repository& repository, const std::string& commit,
            const Transcript& transcript);

/// As audit(), against the run that the commit's history last names; after a squash that lost the
/// name, against each run that began in that history. Throws UsageError if there is none.
Audit audit_against_any(const git::Repository& repository, const std::string& commit,
                        const std::vector<Transcript>& transcripts);

}  // namespace kg::optimize
