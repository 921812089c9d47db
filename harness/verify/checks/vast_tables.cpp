#include <fmt/format.h>

#include "harness/tensors/chunks.hpp"
#include "harness/verify/checks/checks.hpp"

/// A table grows by rows before its first, which take no memory while nothing touches them, and the
/// indices into it move up by as many. The right answer is then the same as before.
namespace kg::harness::checks {
namespace {

constexpr std::int64_t kPast32Bits = std::int64_t{1} << 31;
/// Of the rehearsal, which shows whether a side would touch or copy the whole table.
constexpr std::int64_t kRehearsedElements = std::int64_t{1} << 23;

/// The declared inputs that have `rows` rows, and those that index them.
struct Lookup {
  std::string rows;
  std::set<std::string> tables;
  std::set<std::string> indices;
};

std::optional<Lookup> lookup_by(const Workload& workload, const std::string& rows) {
  Lookup lookup{rows};
  const auto uses_rows = [&](const Expression& length) { return length.names().contains(rows); };
  for (const InputSpec& input : workload.inputs) {
    const auto* spec = std::get_if<TensorSpec>(&input.what);
    if (spec == nullptr) continue;
    const auto uses = std::ranges::count_if(spec->shape, uses_rows);
    if (uses == 1 && spec->shape.size() > 1 && spec->shape.front().text() == rows) {
      lookup.tables.insert(input.name);
    } else if (uses > 0) {
      return std::nullopt;
    } else if (spec->range && spec->range->high.text() == rows &&
               (spec->dtype == DType::int64 || spec->dtype == DType::int32)) {
      lookup.indices.insert(input.name);
    }
  }
  if (lookup.tables.empty() || lookup.indices.empty()) return std::nullopt;
  return lookup;
}

/// With at least this many elements before the widest table's own. Throws Unsuitable.
Inputs moved_up(Inputs inputs, const Lookup& lookup, const SizeSpace& space,
                std::int64_t elements) {
  const std::int64_t rows = inputs.sizes.at(lookup.rows);
  std::int64_t width = 1;
  for (const Argument& leaf : inputs.arguments.leaves) {
    if (!lookup.tables.contains(leaf.name)) continue;
    if (!leaf.tensor()->is_contiguous()) throw Unsuitable("a table is not dense");
    width = std::max(width, leaf.tensor()->strides.front());
  }
  const std::int64_t skipped = space.nearest(lookup.rows, 2 * rows + elements / width) - rows;
  if (skipped * width < elements || skipped + rows >= kPast32Bits)
    throw Unsuitable("a table cannot have that many rows");
  inputs.sizes[lookup.rows] += skipped;
  for (Argument& leaf : inputs.arguments.leaves) {
    leaf.constant = false;
    if (lookup.tables.contains(leaf.name)) leaf.skipped_rows = skipped;
    if (!lookup.indices.contains(leaf.name)) continue;
    leaf.held = mapped(*leaf.tensor(), [&](double index, auto) {
      return index < 0 ? index : index + static_cast<double>(skipped);
    });
  }
  return inputs;
}

/// Nothing where the trial shows nothing. Else how head is wrong, or empty.
std::optional<std::string> objection_past_32_bits(TrialRunner& trials, const Trial& trial,
                                                  const Lookup& lookup) {
  const auto played = trials.play(trial).played;
  if (!played) return std::nullopt;
  const PerSide<Outcome> usual{played->expected.kept(), played->actual.kept()};
  const Judge& judge = trials.verifier.judge;
  const SizeSpace& space = trials.verifier.space;
  const auto copes = [&](Side side, const Inputs& inputs) {
    const Outcome outcome =
        (side == Side::base ? trials.sides.reference : trials.sides.head).call(inputs);
    return !outcome.swept && judge.close(played->inputs, usual[side], outcome);
  };
  bool is_heads_turn = false;
  try {
    const Inputs rehearsal = moved_up(played->inputs, lookup, space, kRehearsedElements);
    const Inputs vast = moved_up(played->inputs, lookup, space, kPast32Bits);
    if (!copes(Side::base, rehearsal) || !copes(Side::head, rehearsal) || !copes(Side::base, vast))
      return std::nullopt;
    is_heads_turn = true;
    return copes(Side::head, vast) ? "" : "gives wrong values";
  } catch (const Unsuitable&) {
    return std::nullopt;
  } catch (const Fault& fault) {
    if (!fault.is_the_kernels()) throw;
    return is_heads_turn ? std::optional<std::string>(fault.what()) : std::nullopt;
  }
}

}  // namespace

void attempt_vast_tables(TrialRunner& trials) {
  // A table's gradient is as large as the table.
  if (trials.verifier.settings.backward) return;
  for (const auto& [name, size] : trials.working_sizes()) {
    const auto lookup = lookup_by(trials.verifier.maker.workload(), name);
    if (!lookup) continue;
    const Trial trial = trials.trial();
    const auto objection = objection_past_32_bits(trials, trial, *lookup);
    // Either may have kept something of a table that it took for a constant.
    trials.sides.head.restart();
    trials.sides.reference.restart();
    if (!objection) continue;
    if (objection->empty()) {
      trials.count(trial, {Ruling::Kind::agrees});
    } else {
      trials.differs(trial,
                     fmt::format("{} where `{}` is so large that `{}` has over 2^31 elements",
                                 *objection, name, *lookup->tables.begin()));
    }
  }
}

}  // namespace kg::harness::checks
