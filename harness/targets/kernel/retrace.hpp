#pragma once

#include "harness/targets/kernel/kernel_workers.hpp"
#include "harness/verify/verifier.hpp"

/// Trials that are over, made once more in a worker of head's that is neither timed nor judged.
namespace kg::harness {

/// The changed lines that the verifier's agreed trials run, and that `ran` lacks, are added to it.
/// It stops once no further trial could add one. Throws Fault or Unsuitable.
void retrace_agreed(KernelWorkers& workers, Verifier& verifier, const Watch& watch, Lines& ran);

/// The changed lines that the trial runs. Throws Fault or Unsuitable.
Lines retrace_failed(KernelWorkers& workers, Verifier& verifier, const Trial& trial,
                     const Watch& watch);

/// Writes the trial's inputs and both results into a new folder. Throws if it cannot.
void save_failed(KernelWorkers& workers, Verifier& verifier, const Sides& sides, const Trial& trial,
                 const Failure& failure, const std::filesystem::path& folder);

}  // namespace kg::harness
