#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kg::init {

/// A parameter or a result, with its typedefs followed.
struct CType {
  /// As a config names it: `float32`. `void` for void, and empty for anything but a plain number.
  /// Unsigned integers wider than a byte have the dtype of their signed kin.
  std::string dtype;
  /// In the language's own words, for a cast or a message: `unsigned long`, `struct matrix`.
  std::string spelling;
  int pointers = 0;
  bool is_const = false;
};

struct CParameter {
  std::string name;
  CType type;
};

struct CFunction {
  std::string name;
  /// Its namespaces: `blas::detail::`.
  std::string scope;
  CType result;
  std::vector<CParameter> parameters;
  bool is_static = false;
  bool is_defined = false;
};

/// The free functions, other than templates, of the file that a preprocessor's output starts with.
std::vector<CFunction> functions_in(std::string_view preprocessed);

}  // namespace kg::init
