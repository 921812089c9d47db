#include "gate/init/native_starter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <functional>
#include <set>

#include "gate/config/config.hpp"
#include "gate/config/text.hpp"
#include "gate/init/c_functions.hpp"
#include "gate/support/errors.hpp"
#include "harness/process/command.hpp"

namespace kg::init {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kGlue =
    R"(/* Calls {name}() for kernelgate. The arguments come in the order of `inputs:` in the config. */
#include "{file}"

#include <kernelgate/kernel.h>
#include <string.h>

/* Inputs that the glue refuses are skipped, not failed. */
static int kg_is_dense(const kg_argument* tensor, const char* dtype) {{
  int64_t stride = 1;
  for (size_t axis = tensor->rank; axis-- > 0; stride *= tensor->shape[axis]) {{
    if (tensor->shape[axis] > 1 && tensor->strides[axis] != stride) return 0;
  }}
  return strcmp(tensor->dtype, dtype) == 0;
}}

KERNELGATE_KERNEL(run, kg) {{
  const kg_argument* given = kg->arguments;
{refusals}  {result}{scope}{name}(
      {arguments});
  return NULL;
}}
)";

bool is_cxx_file(const fs::path& file) {
  return std::set<fs::path>{".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"}.contains(
      file.extension());
}

/// The file beside a header that defines its functions, or nothing.
fs::path source_beside(const fs::path& root, fs::path file) {
  if (!file.extension().string().starts_with(".h")) return {};
  for (const char* extension : {".c", ".cc", ".cpp", ".cxx"}) {
    if (fs::is_regular_file(root / file.replace_extension(extension))) return file;
  }
  return {};
}

Words compile_command(const fs::path& root, bool is_cxx) {
  Words words = is_cxx ? Words{"c++", "-std=c++20", "-O2"} : Words{"cc", "-O2"};
  words.emplace_back("-I.");
  for (const std::string folder : {"include", "src"}) {
    if (fs::is_directory(root / folder)) words.push_back("-I" + folder);
  }
  for (std::string& flag : split(harness::variable("CPPFLAGS"), ' '))
    words.push_back(std::move(flag));
  return words;
}

std::string preprocessed(const fs::path& root, const fs::path& file, Words command) {
  command.insert(command.end(), {"-E", "./" + file.string()});
  harness::Completed done;
  try {
    done = harness::run({.arguments = command, .folder = root});
  } catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("{}; install a compiler", error.what()));
  }
  if (done.code == 0) return done.output;
  throw UsageError(fmt::format(
      "{} cannot read {}; put the -I and -D that it needs in CPPFLAGS:\n{}", command.front(),
      config::in_quotes(file.string()), joined(plain_lines(done.errors), "\n")));
}

bool takes_an_array(const CFunction& function) {
  return function.name != "main" && std::ranges::any_of(function.parameters, [](const auto& p) {
           return p.type.pointers > 0;
         });
}

CFunction chosen_function(const fs::path& file, std::vector<CFunction> functions,
                          const std::string& entry) {
  std::erase_if(functions, std::not_fn(takes_an_array));
  if (entry.empty() && !std::ranges::all_of(functions, &CFunction::is_static))
    std::erase_if(functions, std::mem_fn(&CFunction::is_static));
  const std::string where = config::in_quotes(file.string());
  if (functions.empty()) {
    throw UsageError(where + " has no function that takes a pointer, other than templates and " +
                     "methods; name the file that has, or write the glue as docs/targets.md shows");
  }
  if (entry.empty() && functions.size() == 1) return functions.front();
  Words choices;
  for (const CFunction& function : functions) {
    const std::string wanted = entry.empty() ? file.stem().string() : entry;
    if (wanted == function.name || wanted == function.scope + function.name) return function;
    choices.push_back(function.name);
  }
  throw UsageError(entry.empty()
                       ? fmt::format("say with --entry which is the kernel in {}: {}", where,
                                     fmt::join(choices, ", "))
                       : fmt::format("{} has no {} that takes a pointer{}", where,
                                     config::in_quotes(entry), config::suggestion(entry, choices)));
}

bool is_named(const CParameter& parameter, std::initializer_list<const char*> patterns) {
  return std::ranges::any_of(patterns, [&](const char* pattern) {
    return fnmatch(pattern, parameter.name.c_str(), FNM_CASEFOLD) == 0;
  });
}

bool is_integer(const CType& type) { return type.dtype.find("int") != std::string::npos; }

/// Every integer that is not known to be something else: too large an array does no harm.
bool is_size(const CParameter& parameter) {
  return parameter.type.pointers == 0 && is_integer(parameter.type) &&
         !is_named(parameter, {"inc*", "step*", "*seed*", "*flag*", "mode", "init*", "crc", "adler",
                               "hash", "*offset"});
}

std::string input_for(const CParameter& parameter, const std::string& shape) {
  const CType& type = parameter.type;
  if (is_size(parameter)) return "{size: n}";
  if (type.pointers == 0) {
    if (type.dtype == "bool") return "{value: false}";
    if (!is_integer(type)) return "{value: 0.5}";
    return is_named(parameter, {"inc*", "step*"}) ? "{value: 1}" : "{value: 0}";
  }
  const char* range = type.dtype == "uint8"  ? ", range: [0, 256]"
                      : type.dtype == "int8" ? ", range: [-128, 128]"
                      : is_integer(type)     ? ", range: [0, n]"
                                             : "";
  return fmt::format("{{shape: {}, dtype: {}{}}}", shape, type.dtype, range);
}

/// Each has a name of its own and a dtype. Throws UsageError for a type that has none.
std::vector<CParameter> usable_parameters(const CFunction& function) {
  std::vector<CParameter> parameters;
  for (CParameter parameter : function.parameters) {
    CType& type = parameter.type;
    if (parameter.name.empty()) parameter.name = fmt::format("argument{}", parameters.size());
    if (type.dtype == "void") type.dtype = "uint8";
    if (type.dtype.empty() || type.pointers > 1) {
      throw UsageError(fmt::format(
          "`{}` of {}() is neither a number nor an array of numbers; name another function with "
          "--entry, or write the glue as docs/targets.md shows",
          parameter.name, function.name));
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

std::string glue_for(const CFunction& function, const std::vector<CParameter>& parameters,
                     const fs::path& file) {
  std::string refusals;
  Words arguments;
  for (const auto& [name, type] : parameters) {
    const std::string given = fmt::format("given[{}]", arguments.size());
    if (type.pointers == 0) {
      const bool is_real = type.dtype.starts_with("float");
      arguments.push_back(
          fmt::format("({}){}.{}", type.spelling, given, is_real ? "real" : "integer"));
      continue;
    }
    refusals += fmt::format("  if (!kg_is_dense(&{0}, \"{1}\")) return \"{2} is not dense {1}\";\n",
                            given, type.dtype, name);
    arguments.push_back(
        fmt::format("({}{}*){}.data", type.is_const ? "const " : "", type.spelling, given));
  }
  const CType& result = function.result;
  const bool gives_a_number =
      result.pointers == 0 && !result.dtype.empty() && result.dtype != "void";
  return fmt::format(
      kGlue, fmt::arg("name", function.name), fmt::arg("scope", function.scope),
      fmt::arg("file", file.string()), fmt::arg("refusals", refusals),
      fmt::arg("arguments", joined(arguments, ",\n      ")),
      fmt::arg("result", gives_a_number ? fmt::format("*({}*)kg->output(kg, \"{}\", 0, NULL) = ",
                                                      result.spelling, result.dtype)
                                        : ""));
}

std::string config_for(const std::string& name, const std::vector<CParameter>& parameters,
                       const std::string& build, const std::string& library) {
  const bool is_square = std::ranges::count_if(parameters, is_size) > 1;
  std::string inputs;
  for (const CParameter& parameter : parameters) {
    inputs += fmt::format("      {}: {}\n", parameter.name,
                          input_for(parameter, is_square ? "[n, n]" : "[n]"));
  }
  // With no size to pass, the function has a fixed one.
  const char* size = is_square                                  ? "128"
                     : std::ranges::any_of(parameters, is_size) ? "65536"
                                                                : "{size: 4096, min: 4096}";
  YAML::Emitter command;
  command << build;
  return fmt::format(
      "kernels:\n  {}:\n"
      "    # Put in your project's own compiler flags, or its own build.\n"
      "    build: {}\n    library: {}\n"
      "    # These sizes and shapes are guesses: put in the ones you run in production.\n"
      "    dims: {{n: {}}}\n    inputs:\n{}\n"
      "skip_unchanged: true   # time only what a change can reach\n\n"
      "# These are the defaults. Each can also be set for one kernel.\n"
      "noise_band: 2%\nmax_memory_increase: 10%\n",
      name, command.c_str(), library, size, inputs);
}

}  // namespace

bool is_native_source(const fs::path& file) {
  return is_cxx_file(file) || file.extension() == ".c" || file.extension() == ".h";
}

NativeStart native_start(const fs::path& root, const fs::path& file, const std::string& entry) {
  if (config::has_control_character(file.string()) || file.string().find('"') != std::string::npos)
    throw UsageError(config::in_quotes(file.string()) +
                     " cannot be named in an #include; rename it");
  const fs::path beside = source_beside(root, file);
  const bool is_cxx = is_cxx_file(file) || is_cxx_file(beside);
  Words command = compile_command(root, is_cxx);
  const CFunction function =
      chosen_function(file, functions_in(preprocessed(root, file, command)), entry);
  if (!function.is_defined && beside.empty()) {
    throw UsageError(fmt::format("{} only declares {}(); name the file that defines it",
                                 config::in_quotes(file.string()), function.name));
  }
  const std::vector<CParameter> parameters = usable_parameters(function);

  const std::string stem = "kernelgate_" + function.name;
  const std::string glue_file = stem + (is_cxx ? ".cpp" : ".c");
  std::ranges::transform(command, command.begin(), shell_word);
  command.insert(command.end(), {"-I\"$KERNELGATE_LIBRARY/include\"", "-shared", "-fPIC", glue_file,
                                 function.is_defined ? "" : shell_word("./" + beside.string()),
                                 "-lm", "-o", stem + ".so"});
  return {config_for(function.name, parameters, joined(command, " "), stem + ".so"), glue_file,
          glue_for(function, parameters, file)};
}

}  // namespace kg::init
