#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kg::init {

/// One that has no default.
struct Parameter {
  std::string name;
  std::string annotation;
  /// The names that the code unpacks its shape into, if it does.
  std::vector<std::string> shape;
};

/// A function, or a class with a forward().
struct Definition {
  std::string name;
  bool is_module = false;
  std::vector<Parameter> parameters;
  std::vector<Parameter> init_parameters;
  bool takes_numpy = false;
};

/// What a Python file defines, read by the interpreter's parser and never run. Throws UsageError.
std::vector<Definition> outline(const std::filesystem::path& file, const std::string& python);

}  // namespace kg::init
