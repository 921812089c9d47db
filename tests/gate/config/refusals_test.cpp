#include <doctest/doctest.h>

#include "tests/gate/config/support.hpp"

namespace kg::config {
namespace {

using Examples = std::vector<std::pair<std::string, std::string>>;

void check_refused(const std::string& text, const std::string& cause) {
  const std::string message = refusal(text);
  INFO(text.substr(0, 200), " -> ", message);
  CHECK(message.starts_with("k.yml:"));
  CHECK(message.find(cause) != std::string::npos);
}

TEST_CASE("an error gives the place, the cause and the mend") {
  CHECK(refusal("kernels:\n  k:\n    file: k.py\n    noise_bnad: 2%\n") ==
        "k.yml:4:5: unknown key \"noise_bnad\"; did you mean \"noise_band\"?");
  CHECK(refusal(with("") + "noise_band: 2\n") ==
        "k.yml:2:13: noise_band: 2 is ambiguous: it could mean 2% or 200%; add the percent sign");
  CHECK(refusal(with("") + "device: cpu\ndevice: cuda\n") ==
        "k.yml:3:1: duplicate key \"device\", first given on line 2; keep one of them");
  CHECK(refusal("device:\n\n" + with("")) ==
        "k.yml:1:1: device: expected cpu or cuda, found nothing");
}

TEST_CASE("broken files") {
  for (const auto& [text, cause] : Examples{
           {"", "kernelgate init"},
           {"kernels:\n", "names no kernel"},
           {"kernels: {}", "names no kernel"},
           {"kernels: [a]", "expected a map"},
           {"kernels:\n\tk:\n\t\tfile: k.py\n", "2:1: YAML does not allow a tab"},
           {"kernels: {k: {file: k.py}", "close each"},
           {"kernels:\n  file: k.py\n", "where a kernel's name should"},
           {"kernels: {k: {dims: {}}}", "does not say where"},
           {"kernels: {k: {file: k.cu}}", "library:"},
           {"kernels: {k: {library: k.so}}", "needs \"inputs:\""},
           {"kernels: {k: {library: k.so, runtimes: eager}}", "only on libtorch"},
           {"kernels: {\"a\\nb\": {file: k.py}}", "one line"},
           {"kernels: {caf\xE9: {file: k.py}}", "UTF-8"},
           {with("") + "inputs: {}", "belongs to one kernel"},
           {with("") + "---\n" + with(""), "second YAML document"},
           {with("") + "paths: *.py", "quote a value"},
           {"<<<<<<< HEAD\n" + with(""), "merge conflict"},
           {"```yaml\n" + with(""), "Markdown fence"},
           {"a: &a [*a]", "its own anchor"},
           {",", "not valid YAML"},
           {std::string("PK\3\4\0\0", 6), "not a text file"},
       }) {
    check_refused(text, cause);
  }
}

TEST_CASE("bad entries of a kernel") {
  for (const auto& [entries, cause] : Examples{
           {"time_budget: 30", "30s or 30m"},
           {"noise_band: '2,5%'", "such as 2.5%"},
           {"noise_band: nan", "such as 2.5%"},
           {"confidence: 100%", "below 100%"},
           {"batch_sizes: [1,024]", "thousands separator"},
           {"batch_sizes: '1,128'", "ambiguous"},
           {"batch_sizes: []", "empty"},
           {"dtypes: flaot32", "did you mean \"float32\""},
           {"timeout: 1s", "did you mean \"call_timeout\""},
           {"runtimes: libtorch", "library:"},
           {"runtimes: cuda_graphs", "device: cuda"},
           {"tolerance: {atol: 1e-3}", "relative to the output's scale"},
           {"tolerance: {fp16: 0.1, half: 0.2}", "duplicate dtype"},
           {"cost: {share: 40%}", "\"spend:\" is missing"},
           {"cost: {spend: 5, share: 140%}", "up to 100%"},
           {"entry: a.b:c", "both say where"},
           {"generator: g.py", "name the function"},
           {"reference: a/../../r.py", "outside the tree"},
           {"python_path: /opt", "outside the tree"},
           {"paths: ['!docs']", "no leading"},
           {"paths: [lib, '!../docs']", "outside the tree"},
           {"dims: {batch: 4}", "batch_sizes"},
           {"dims: {n: {size: 12, multiple_of: 8}}", "breaks"},
           {"dims: {batch: {max: 4}}, batch_sizes: 8", "constraints on batch"},
           {"dims: {seq: 4}, inputs: {x: [sqe]}", "did you mean \"seq\""},
           {"dims: {seq: 4}, inputs: {x: [seq]}, cases: {a: {dims: {sq: 8}}}", "did you mean"},
           {"inputs: {x: [batch / 2]}", "not a whole number"},
           {"inputs: {x: [-1]}", "negative"},
           {"inputs: {x: 64}", "{value: 64}"},
           {"inputs: {x: generated}", "no \"generator:\""},
           {"inputs: {x: {shape: [2], dtype: long}}", "need a range"},
           {"inputs: {x: {shape: [2], dtype: int8, range: [0, 256]}}", "does not fit int8"},
           {"inputs: {x: {shape: [2], range: [1, 1]}}", "empty"},
           {"inputs: {x: {shape: [2], value: 1}}", "stand alone"},
           {"inputs: {x: {shape: [2], constant: true, role: out}}", "never written"},
       }) {
    check_refused(with(entries), cause);
  }
}

TEST_CASE("limits") {
  check_refused(with("") + std::string(kMaxFileBytes, '#'), "limit of 1 MiB");
  check_refused("a: " + std::string(1000, '[') + std::string(1000, ']'), "limit of 32 levels");
  check_refused(with("inputs: {x: [2**40, 2**40, 2**40]}"), "limit of 16 GiB");
  CHECK(refusal(with("inputs: {x: [2**32]}")).empty());
  check_refused(with("inputs: {x: [2**32], y: [1]}"), "limit of 16 GiB");

  std::string laughs = "x-0: &0 lol\n";
  std::string sizes = "batch_sizes: [1";
  for (int i = 1; i <= 1000; ++i) {
    const std::string name = std::to_string(i);
    const std::string last = "*" + std::to_string(i - 1) + " ,";
    laughs.append("x-").append(name).append(": &").append(name).append(" [");
    laughs.append(last).append(last).append(last).append("]\n");
    sizes.append(", ").append(name);
  }
  check_refused(laughs, "expands past the limit");
  CHECK(refusal(with(sizes + "], dtypes: [fp16, fp32]")).empty());
  check_refused(with(sizes + "], dtypes: [fp16, fp32, fp64]"), "limit of 2000");

  std::string values = "x-e: &e " + std::string(200, '+') + "1\n" + sizes + "]\n";
  values += "kernels: {k: {file: k.py, inputs: {x: [batch], v: {value: [*e";
  for (int i = 0; i < 100; ++i) values += ", *e";
  check_refused(values + "]}}}}", "limit of 16 MiB");
}

}  // namespace
}  // namespace kg::config
