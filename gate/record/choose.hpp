#pragma once

#include "gate/config/config.hpp"
#include "gate/record/calls.hpp"

/// Which of the calls that were seen become kernels and cases.
namespace kg::record {

struct Limits {
  /// It does not bind the callees that `--entry` names.
  std::size_t kernels = 20;
  std::size_t cases = 4;
};

/// A case. Its tensors that follow the kernel's dtype have none of their own.
struct Sample {
  std::vector<Seen> arguments;
  std::vector<Seen> init;
  Evidence evidence;
  bool timed = true;
  /// No call had these sizes: they were grown until the work outweighs the overhead.
  bool is_grown = false;
};

/// The calls of one callee that can share a kernel's settings.
struct Choice {
  std::string name;
  /// Its `file` is from the root, unless it lies outside.
  Callee callee;
  std::vector<std::string> dtypes;
  std::string device;
  bool takes_numpy = false;
  bool backward = false;
  std::optional<bool> training;
  double seconds = 0;
  /// The first `kept` become cases. The rest still show which sizes vary together.
  std::vector<Sample> samples;
  std::size_t kept = 0;
  /// How many other forms of call the callee had, which no config could hold.
  std::size_t unwritable = 0;
  /// Why others were withheld.
  std::set<std::string> withheld;
  /// How many of the first samples each show something that those before it do not.
  std::size_t telling = 0;
  std::set<std::string> usages;
};

struct LeftOut {
  std::string name;
  /// Alike for all that are left out for one cause.
  std::string reason;
  /// Such as the argument at fault. May be empty.
  std::string detail;
};

struct Chosen {
  /// Both by the time that the command spent in each callee, most first.
  std::vector<Choice> kernels;
  std::vector<LeftOut> left_out;
};

inline constexpr const char* kAlreadyThere = "in the config already";

/// `existing` keep their names, and their entries are not chosen again.
Chosen choose(const std::vector<Call>& calls, const std::filesystem::path& root,
              const std::vector<config::Kernel>& existing, const Limits& limits);

/// Whether a change may freely rename it, by the underscore that a part of it starts with.
bool is_private(const std::string& dotted_name);

/// `wanted`, or that with the first number after it that is not taken. It is taken from then on.
std::string take_name(const std::string& wanted, std::set<std::string>& taken);

}  // namespace kg::record
