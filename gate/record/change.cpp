#include "gate/record/change.hpp"

#include <algorithm>
#include <sstream>

namespace kg::record {
namespace {

using NameSet = std::set<std::string>;

std::string last_name(const std::string& name) { return name.substr(name.rfind('.') + 1); }

/// `Norm.` for `Norm.forward`, and empty at the top level.
std::string scope_of(const std::string& name) { return name.substr(0, name.rfind('.') + 1); }

bool meet(const NameSet& one, const NameSet& two) {
  return std::ranges::any_of(one, [&](const std::string& name) { return two.contains(name); });
}

const Definition* function_in(const Outline& outline, const std::string& name) {
  const auto found = std::ranges::find_if(outline, [&](const Definition& each) {
    return each.kind == Definition::Kind::function && each.name == name;
  });
  return found == outline.end() ? nullptr : &*found;
}

/// Blank ones too, so that each has its number.
std::vector<std::string> code_lines(const std::string& source) {
  std::vector<std::string> lines;
  std::istringstream text(source);
  for (std::string line; std::getline(text, line);) lines.push_back(std::move(line));
  return lines;
}

/// What differs in one file.
struct FileEdits {
  NameSet functions;
  /// Names that may now stand for something else.
  NameSet names;
  /// Any function in one of these may behave otherwise.
  NameSet scopes;
  /// Classes that have a new method, which may take an inherited one's place.
  NameSet grown;
};

FileEdits edits_between(const Outline& base, const Outline& head) {
  const auto before = digests_in(base);
  const auto after = digests_in(head);
  FileEdits edits;
  for (const Outline* outline : {&base, &head}) {
    for (const Definition& each : *outline) {
      const bool in_both = before.contains(each.name) && after.contains(each.name);
      if (in_both && before.at(each.name) == after.at(each.name)) continue;
      const bool is_function = each.kind == Definition::Kind::function;
      if (is_function) edits.functions.insert(each.name);
      // A backward pass runs after the call that it belongs to.
      const bool runs_later =
          each.name.ends_with(".backward") || each.name.ends_with(".setup_context");
      if (is_function && in_both && !runs_later) continue;
      edits.names.insert(last_name(each.name));
      edits.scopes.insert(each.name + ".");
      if (!scope_of(each.name).empty() || each.kind == Definition::Kind::other) {
        const bool is_new = is_function && !runs_later && !before.contains(each.name);
        (is_new ? edits.grown : edits.scopes).insert(scope_of(each.name));
      }
    }
  }
  // A table is made from what is above it.
  for (const Definition& each : base) {
    if (each.kind == Definition::Kind::value &&
        (meet(each.mentions, edits.names) || meet(each.mentions, edits.functions))) {
      edits.names.insert(last_name(each.name));
      edits.scopes.insert(each.name + ".");
    }
  }
  return edits;
}

/// What other files may take from the changed ones.
struct Exports {
  NameSet names;
  NameSet decorators;

  void add(const std::string& path, const Outline& base, const FileEdits& edits) {
    for (const Definition& each : base) {
      const bool is_offered =
          each.kind != Definition::Kind::import || path.ends_with("__init__.py");
      if (edits.functions.contains(each.name)) decorators.insert(each.name);
      if (is_offered && edits.names.contains(each.name) && !each.name.ends_with("__")) {
        names.insert(each.name);
      }
    }
    names.erase("");
  }
};

bool is_affected(const Definition& function, const FileEdits& edits, const Exports& exports) {
  const auto holds_it = [&](const std::string& scope) { return function.name.starts_with(scope); };
  return std::ranges::any_of(edits.scopes, holds_it) || meet(function.mentions, edits.names) ||
         meet(function.mentions, exports.names) || meet(function.decorators, exports.decorators) ||
         exports.names.contains(function.name.substr(0, function.name.find('.')));
}

}  // namespace

Change change_between(const Outliner& base, const Outlines& head, const Search& search,
                      const NameSet& suspects) {
  NameSet paths;
  for (const auto& [path, outline] : head) paths.insert(path);
  std::map<std::string, FileEdits> edits;
  Exports exports;
  for (const auto& [path, outline] : base(paths)) {
    exports.add(path, outline, edits[path] = edits_between(outline, head.at(path)));
  }
  for (const std::string& path : suspects) edits[path].scopes.emplace();
  paths.insert(suspects.begin(), suspects.end());
  if (!exports.names.empty()) paths.merge(search(exports.names, false));
  if (!exports.decorators.empty()) paths.merge(search(exports.decorators, true));

  Change change;
  for (const auto& [path, before] : base(paths)) {
    const Outline& after = head.contains(path) ? head.at(path) : before;
    const FileEdits& own = edits[path];
    const auto is_reached = [&](const Definition& each) {
      return own.functions.contains(each.name) || is_affected(each, own, exports);
    };
    const auto counts = [&](const Definition& each) {
      return each.kind == Definition::Kind::function &&
             (is_reached(each) || own.grown.contains(scope_of(each.name)));
    };
    for (const Definition& each : before) {
      if (!counts(each)) continue;
      if (!is_reached(each)) change.bystanders.emplace(path, each.first, true);
      const Definition* now = function_in(after, each.name);
      change.functions.push_back(
          {each.name,
           {path, each.first, each.last, std::ssize(change.functions)},
           own.functions.contains(each.name),
           now != nullptr && now->parameters == function_in(before, each.name)->parameters});
    }
    for (const Definition& each : after) {
      if (counts(each)) change.in_head.push_back({path, each.first, each.last});
      if (counts(each) && !is_reached(each)) change.bystanders.emplace(path, each.first, false);
      const bool is_new = std::ranges::count(before, each.name, &Definition::name) == 0;
      if (is_new && each.kind != Definition::Kind::import) change.new_homes[each.name] = path;
    }
  }
  for (std::int64_t number = std::ssize(change.functions); Region& each : change.in_head) {
    each.number = number++;
  }
  return change;
}

Lines edited_lines(const Change& change, const Sources& base, const Sources& head) {
  Lines edited;
  const auto add = [&](const Region& region, const Sources& own, const Sources& other) {
    const bool is_bases = region.number < std::ssize(change.functions);
    if (change.bystanders.contains({region.file, region.first, is_bases})) return;
    const std::vector<std::string> lines = code_lines(own(region.file));
    const std::vector<std::string> others = code_lines(other(region.file));
    for (int line = region.first; line <= region.last && line <= std::ssize(lines); ++line) {
      const std::string& text = lines[line - 1];
      if (line == region.first ||
          std::ranges::count(lines, text) > std::ranges::count(others, text))
        edited.insert((region.number << kLineBits) + line);
    }
  };
  for (const ChangedFunction& each : change.functions) add(each.region, base, head);
  for (const Region& each : change.in_head) add(each, head, base);
  return edited;
}

}  // namespace kg::record
