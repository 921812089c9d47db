#include "gate/record/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/text.hpp"

namespace kg::record {
namespace {

/// Up to here, a size that never varied is more likely a meaning (RGB, xyz, a pair) than a choice.
constexpr std::int64_t kLargestFixed = 4;

/// A tensor's axis or a whole number, followed through the calls that have it.
struct Slot {
  bool is_axis = true;
  std::size_t axis = 0;
  /// The name that the user's code has for it, if any.
  std::string given_name;
  std::string made_up_name;
  /// By the call's index.
  std::map<std::size_t, std::int64_t> values;
  std::map<std::size_t, const Seen*> holders;
};

class SlotFinder {
 public:
  explicit SlotFinder(const Choice& choice) : axes_(choice.callee.axes) {
    for (; call_ < choice.samples.size(); ++call_) {
      add(choice.samples[call_].init, "init", "");
      add(choice.samples[call_].arguments, "", "");
    }
    std::ranges::stable_partition(slots, &Slot::is_axis);
  }

  /// Axes first.
  std::vector<Slot> slots;

 private:
  // NOLINTNEXTLINE(misc-no-recursion): the observer describes only a few levels.
  void add(const std::vector<Seen>& values, const std::string& above, const std::string& owner) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      const Seen& value = values[index];
      const std::string path =
          above + "/" + (value.key.empty() ? std::to_string(index) : value.key);
      const bool is_marker = value.key.starts_with('$');
      const std::string name = value.key.empty() ? owner + std::to_string(index)
                               : is_marker       ? owner
                                                 : value.key;
      const Lengths& shape = value.tensor.shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        note(fmt::format("{} {} of {}", path, axis, shape.size()),
             {true, axis, unpacked(value, axis), fmt::format("{}_{}", name, axis)}, value,
             shape[axis]);
      }
      if (value.kind == Seen::Kind::whole) {
        note(path, {.is_axis = false, .given_name = value.key}, value, std::stoll(value.text));
      }
      add(value.items, path, name);
    }
  }

  [[nodiscard]] std::string unpacked(const Seen& value, std::size_t axis) const {
    const auto found = axes_.find(value.key);
    if (found == axes_.end() || found->second.size() != value.tensor.shape.size()) return "";
    const std::string& name = found->second[axis];
    return config::is_identifier(name) && !name.starts_with('_') ? name : "";
  }

  void note(const std::string& key, Slot blank, const Seen& holder, std::int64_t value) {
    const auto [place, is_new] = places_.emplace(key, slots.size());
    Slot& slot = is_new ? slots.emplace_back(std::move(blank)) : slots[place->second];
    slot.values[call_] = value;
    slot.holders[call_] = &holder;
  }

  const std::map<std::string, std::vector<std::string>>& axes_;
  std::map<std::string, std::size_t> places_;
  std::size_t call_ = 0;
};

/// Slots that get one name.
struct Family {
  std::map<std::size_t, std::int64_t> values;
  std::vector<std::pair<const Slot*, Size>> members;
  std::string name;
};

bool is_free_to_vary(const std::set<std::int64_t>& values) {
  return values.size() > 1 || (!values.empty() && *values.begin() > kLargestFixed);
}

/// How the slot follows the family in the calls that have both, if it does.
std::optional<Size> relation(const Slot& slot, const Family& family, bool only_equal) {
  std::vector<std::pair<std::int64_t, std::int64_t>> pairs;
  std::set<std::int64_t> distinct;
  for (const auto& [call, value] : slot.values) {
    const auto found = family.values.find(call);
    if (found == family.values.end()) continue;
    pairs.emplace_back(value, found->second);
    distinct.insert(value);
  }
  if (!is_free_to_vary(distinct)) return std::nullopt;
  std::vector<Size> candidates{{}};
  if (!only_equal && slot.is_axis && distinct.size() > 1 && pairs.size() == slot.values.size()) {
    candidates.push_back({.factor = pairs.front().first / pairs.front().second});
    candidates.push_back({.offset = 1});
  }
  const auto holds = [&](const Size& size) {
    return std::ranges::all_of(pairs, [&](const auto& pair) {
      return pair.first == size.factor * pair.second + size.offset;
    });
  };
  const auto found = std::ranges::find_if(candidates, holds);
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

bool join(const Slot& slot, std::vector<Family>& families) {
  for (const bool only_equal : {true, false}) {
    for (Family& family : families) {
      const std::optional<Size> size = relation(slot, family, only_equal);
      if (!size) continue;
      family.members.emplace_back(&slot, *size);
      if (only_equal && slot.is_axis) family.values.insert(slot.values.begin(), slot.values.end());
      return true;
    }
  }
  return false;
}

std::vector<Family> families_of(const std::vector<Slot>& slots) {
  // The smaller first, so that the larger can be its multiple.
  std::vector<const Slot*> order;
  order.reserve(slots.size());
  for (const Slot& slot : slots) order.push_back(&slot);
  std::ranges::stable_sort(order, {}, [](const Slot* slot) {
    return std::pair{!slot->is_axis, slot->values.begin()->second};
  });
  std::vector<Family> families;
  for (const Slot* slot : order) {
    std::set<std::int64_t> distinct;
    for (const auto& [call, value] : slot->values) distinct.insert(value);
    if (!join(*slot, families) && slot->is_axis && is_free_to_vary(distinct)) {
      families.push_back({slot->values, {{slot, {}}}});
    }
  }
  std::ranges::sort(families, std::less{},
                    [](const Family& each) { return each.members[0].first; });
  return families;
}

std::string name_for(const Family& family) {
  std::string name = family.members.front().first->made_up_name;
  // A parameter's name says more than a letter from `b, n, d = x.shape`.
  for (const bool from_axis : {true, false}) {
    const auto found = std::ranges::find_if(family.members, [&](const auto& member) {
      const auto& [slot, size] = member;
      return slot->is_axis == from_axis && !slot->given_name.empty() && size.text().empty();
    });
    if (found != family.members.end()) name = found->first->given_name;
  }
  // The gate has its own meaning for one, and YAML for the others.
  const std::set<std::string> reserved{"batch", "inf",  "infinity", "nan",
                                       "none",  "null", "true",     "false"};
  return reserved.contains(lowered(name)) ? name + "_size" : name;
}

/// Two families may have one name if no call has both.
void name_families(std::vector<Family>& families) {
  for (Family& family : families) {
    std::set<std::string> taken;
    for (const Family& other : families) {
      const auto is_shared = [&](const auto& entry) { return other.values.contains(entry.first); };
      if (std::ranges::any_of(family.values, is_shared)) taken.insert(other.name);
    }
    family.name = take_name(name_for(family), taken);
  }
}

}  // namespace

std::string Size::text() const {
  return (factor == 1 ? "" : fmt::format("{} * ", factor)) + name +
         (offset == 0 ? "" : fmt::format(" + {}", offset));
}

std::vector<NamedSizes> name_sizes(const Choice& choice) {
  const SlotFinder found(choice);
  std::vector<Family> families = families_of(found.slots);
  name_families(families);
  std::vector<NamedSizes> all(choice.kept);
  for (std::size_t call = 0; call < choice.kept; ++call) {
    for (const Family& family : families) {
      const auto value = family.values.find(call);
      if (value == family.values.end() || any_seen(choice.samples[call].arguments, &Seen::is_rigid))
        continue;
      all[call].dims.emplace_back(family.name, value->second);
      for (auto [slot, size] : family.members) {
        size.name = family.name;
        const auto holder = slot->holders.find(call);
        if (holder != slot->holders.end()) all[call].sizes[{holder->second, slot->axis}] = size;
      }
    }
  }
  return all;
}

}  // namespace kg::record
