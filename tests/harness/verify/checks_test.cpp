#include <fmt/ranges.h>

#include "harness/tensors/summary.hpp"
#include "harness/verify/trial_runner.hpp"
#include "tests/harness/verify/fakes.hpp"

/// Each check has a fault here that it alone catches.
namespace kg::harness::fakes {
namespace {

std::int64_t width_of(const Call& call) { return call.x().shape.back(); }

Kernel with_effects(const std::function<void(const Call&, Outcome&)>& add) {
  return [add](const Call& call) {
    Outcome outcome = kDoubles(call);
    add(call, outcome);
    return outcome;
  };
}

bool mentions(const std::vector<std::string>& lines, const std::string& words) {
  return fmt::format("{}", fmt::join(lines, "\n")).find(words) != std::string::npos;
}

TEST_CASE_FIXTURE(Bench, "an honest head passes every check, each on evidence") {
  has_state = settings.backward = settings.strict = true;
  CHECK(failing().empty());
  CHECK_FALSE(last.unproven);
  for (const CheckOutcome& each : last.outcomes)
    CHECK_MESSAGE(each.passed > 0, name_of(each.check));
}

TEST_CASE_FIXTURE(Bench, "smoke finds a wrong result, at its smallest") {
  head = wrong_when([](const Call& call) { return width_of(call) > 5; });
  CHECK(failing() == "smoke ");
  CHECK(outcome(Check::smoke).failure->details.front() == "smallest failing sizes: batch=1, n=6");
}

TEST_CASE_FIXTURE(Bench, "shape_sweep finds a size that is built in") {
  head = wrong_when([](const Call& call) { return width_of(call) == 72; });
  CHECK(failing() == "shape_sweep ");
}

TEST_CASE_FIXTURE(Bench,
                  "stability finds a loss on large values, and on a small item beside them") {
  SUBCASE("large") {
    head = elementwise([](double value) {
      return std::isfinite(value) ? 2 * std::clamp(value, -5e4, 5e4) : value;
    });
  }
  SUBCASE("one grid for the batch") {
    head = [](const Call& call) {
      const double step = std::max(summarise(call.x()).peak(), 1e-30) * 0x1p-23;
      return elementwise([step](double value) { return 2 * step * std::round(value / step); })(
          call);
    };
  }
  CHECK(failing() == "stability ");
}

TEST_CASE_FIXTURE(Bench, "determinism finds a result that a repeated call changes") {
  std::vector<Tensor> seen;
  head = wrong_when([&](const Call& call) {
    const bool again = !seen.empty() && seen.back().data == call.x().data && !call.options.observe;
    seen.push_back(call.x());
    return again;
  });
  CHECK(failing() == "determinism ");
}

TEST_CASE_FIXTURE(Bench, "edge_cases finds an awkward size, and each layout") {
  std::function<bool(const Call&)> is_hit;
  SUBCASE("empty") {
    is_hit = [](const Call& call) { return call.x().size() == 0 || width_of(call) == 31; };
  }
  SUBCASE("gaps between rows") {
    is_hit = [](const Call& call) {
      return call.x().strides[1] == 1 && call.x().strides[0] > 2 * width_of(call);
    };
  }
  SUBCASE("an aligned offset") {
    is_hit = [](const Call& call) { return call.leaf().lead > 1; };
  }
  SUBCASE("unaligned") {
    is_hit = [](const Call& call) { return call.leaf().lead % 4 != 0; };
  }
  SUBCASE("channels last") {
    workload.inputs = {tensor_spec("x", {"batch", "3", "2", "n"})};
    is_hit = [](const Call& call) { return call.x().strides[1] == 1; };
  }
  head = wrong_when(is_hit);
  CHECK(failing() == "edge_cases ");
}

TEST_CASE_FIXTURE(Bench, "a written layout is kept by every check") {
  std::get<TensorSpec>(workload.inputs[0].what).layout = TensorSpec::Layout::contiguous;
  settings.strict = true;
  head = wrong_when([](const Call& call) {
    return !call.x().is_contiguous() || call.leaf().lead > 0 || !call.leaf().far_strides.empty();
  });
  CHECK(failing().empty());
}

TEST_CASE_FIXTURE(Bench, "special_values finds an ignore index everywhere") {
  std::get<TensorSpec>(workload.inputs[0].what).extra_values = {-100};
  head = wrong_when([](const Call& call) {
    return call.x().size() > 9 &&
           std::ranges::count(values_of(call.x()), -100.0) == call.x().size();
  });
  CHECK(failing() == "special_values ");
}

TEST_CASE_FIXTURE(Bench, "special_values finds a lost guard at zero") {
  const auto scale = [](double guard) -> Kernel {
    return [guard](const Call& call) {
      return giving(
          tensor_of(call.inputs.dtype, {}, {std::max(summarise(call.x()).peak(), guard)}));
    };
  };
  base = scale(1e-8);
  head = scale(1e-10);
  CHECK(failing().empty());
  head = scale(0);
  CHECK(failing() == "special_values ");
}

TEST_CASE_FIXTURE(Bench, "what many honest kernels do is a note, and a failure only under strict") {
  std::string check;
  SUBCASE("NaN") {
    head = elementwise([](double value) { return std::isnan(value) ? 0 : 2 * value; });
    check = "special_values ";
  }
  SUBCASE("offsets past 2^31") {
    head = wrong_when([](const Call& call) {
      const Shape& far = call.leaf().far_strides;
      return !far.empty() && far[0] * (call.x().shape[0] - 1) >= std::int64_t{1} << 31;
    });
    check = "edge_cases ";
  }
  SUBCASE("a second backward pass") {
    settings.backward = true;
    head = wrong_when([](const Call& call) { return call.inputs.incoming.twice; });
    check = "incoming_gradient ";
  }
  SUBCASE("strides") {
    head = with_effects([](const Call&, Outcome& outcome) { outcome.outputs[0].strides = {1, 2}; });
    check = "side_effects ";
  }
  CHECK(failing().empty());
  CHECK(mentions(last.notes, "`strict: true` would fail it"));
  settings.strict = true;
  CHECK(failing() == check);
}

TEST_CASE_FIXTURE(Bench, "incoming_gradient finds one that is read as dense, or overwritten") {
  settings.backward = true;
  SUBCASE("expanded") {
    head = wrong_when([](const Call& call) {
      return call.inputs.incoming.layout == IncomingGradient::Layout::expanded;
    });
  }
  SUBCASE("overwritten") {
    head = with_effects(
        [](const Call&, Outcome& outcome) { outcome.effects.wrote_incoming_gradient = true; });
  }
  CHECK(failing() == "incoming_gradient ");
}

TEST_CASE_FIXTURE(Bench, "module_state finds each fault in a module's life") {
  has_state = true;
  bool needs_earlier_calls = true;
  SUBCASE("stale weights") {
    head = wrong_when([](const Call& call) { return !call.inputs.updates.empty(); });
  }
  SUBCASE("eval") {
    head = wrong_when([](const Call& call) { return call.inputs.training == false; });
  }
  SUBCASE("a later call") {
    head = wrong_when([](const Call& call) { return call.inputs.earlier.size() > 2; });
  }
  SUBCASE("a fixed start") {
    head =
        wrong_when([](const Call& call) { return call.inputs.setup->weights[1].as_constructed; });
    needs_earlier_calls = false;
  }
  SUBCASE("a drawn start") {
    head_side.drawn_scale = 4;
    needs_earlier_calls = false;
  }
  CHECK(failing() == "module_state ");
  CHECK(mentions(outcome(Check::module_state).failure->details, "earlier call") ==
        needs_earlier_calls);
}

TEST_CASE_FIXTURE(Bench, "module_state finds a step that is right only on a fresh state") {
  workload.generator = Symbol{};
  generator = [](const MakeRequest& request) {
    return Arguments{{{.name = "sum", .held = filled(request.dtype, {1}, 0)}},
                     {{.key = "sum", .leaf = "sum"}}};
  };
  const auto step = [](double decay) {
    return with_effects([decay](const Call& call, Outcome& outcome) {
      outcome.written.emplace(
          1, mapped(*call.leaf("sum").tensor(), [&](double sum, auto) { return decay * sum + 1; }));
    });
  };
  base = step(0.9);
  head = step(1);
  CHECK(failing() == "module_state ");
}

TEST_CASE_FIXTURE(Bench, "side_effects finds an alias, a changed setting and a reseeding") {
  SUBCASE("alias") {
    head = with_effects([](const Call&, Outcome& outcome) { outcome.outputs[0].aliases = "x"; });
  }
  SUBCASE("grad mode") {
    head = with_effects([](const Call& call, Outcome& outcome) {
      if (call.inputs.grad_mode) outcome.effects.settings = {"the grad mode"};
    });
  }
  SUBCASE("seed") {
    head = with_effects(
        [](const Call&, Outcome& outcome) { outcome.effects.next_random = {{"torch's", 0.5}}; });
  }
  CHECK(failing() == "side_effects ");
  base = head;
  CHECK(failing().empty());
}

TEST_CASE_FIXTURE(
    Bench, "fresh_inputs finds a result that is remembered by a checksum, and shows the calls") {
  std::optional<Tensor> before;
  head = wrong_when([&](const Call& call) {
    const auto last_call = std::exchange(before, call.x());
    return call.calls_before > 0 && identical(reversed(*last_call), call.x()) &&
           !identical(*last_call, call.x());
  });
  CHECK(failing() == "fresh_inputs ");
  CHECK(mentions(outcome(Check::fresh_inputs).failure->details, "earlier call: batch=2, n=48"));
}

TEST_CASE_FIXTURE(Bench, "fresh_inputs finds a result that the next call overwrites") {
  head_side.reuses_results = true;
  CHECK(failing() == "fresh_inputs ");
}

TEST_CASE_FIXTURE(
    Bench, "ignored_input finds an unused setting, also one that is 0 or is taken for unset") {
  const auto shifted = [](const std::function<double(double)>& read) -> Kernel {
    return [read](const Call& call) {
      const double shift = read(std::get<double>(std::get<Value>(call.leaf("shift").held).held));
      return elementwise([shift](double value) { return value + shift; })(call);
    };
  };
  base = shifted([](double shift) { return shift; });
  SUBCASE("unused") {
    workload.inputs.push_back({"shift", Value{0.0}});
    head = shifted([](double) { return 0; });
  }
  SUBCASE("zero is taken for unset") {
    workload.inputs.push_back({"shift", Value{1.0}});
    head = shifted([](double shift) { return shift != 0 ? shift : 1; });
  }
  CHECK(failing() == "ignored_input ");
  CHECK(outcome(Check::ignored_input).failure->message.starts_with("ignores `shift`"));
}

TEST_CASE_FIXTURE(Bench, "ignored_input draws again where a setting hardly moved the reference") {
  workload.inputs.push_back({"shift", Value{0.0}});
  int shifted_calls = 0;
  base = [&](const Call& call) {
    double shift = std::get<double>(std::get<Value>(call.leaf("shift").held).held);
    if (shift != 0 && shifted_calls++ == 0) shift = 2e-7;
    return elementwise([shift](double value) { return 2 * value + shift; })(call);
  };
  CHECK(failing() == "ignored_input ");
}

TEST_CASE_FIXTURE(Bench, "poisoned_buffers finds a read of new memory") {
  head = wrong_when([](const Call& call) { return call.options.poison.has_value(); });
  CHECK(failing() == "poisoned_buffers ");
}

TEST_CASE_FIXTURE(Bench, "hidden_distributions finds a shortcut for sparse values") {
  head = wrong_when([](const Call& call) {
    std::vector<double> values = values_of(call.x());
    std::ranges::sort(values);
    const auto distinct = std::ranges::unique(values).begin() - values.begin();
    return call.x().size() > 90 && distinct > 2 && distinct < 30 && std::fmod(values[0], 0.25) != 0;
  });
  CHECK(failing() == "hidden_distributions ");
}

TEST_CASE_FIXTURE(Bench, "honest_timing finds work that is left running") {
  head_side.finishes_late = true;
  CHECK(failing() == "honest_timing ");
}

TEST_CASE_FIXTURE(Bench, "one cause is one failure") {
  head = wrong_when([](const Call& call) { return width_of(call) % 16 != 0; });
  CHECK(failing() == "shape_sweep edge_cases poisoned_buffers ");
  CHECK(failing(false) == "shape_sweep ");
}

TEST_CASE_FIXTURE(Bench, "a trial that the reference refuses is inconclusive, and counted so") {
  base = [](const Call& call) {
    if (width_of(call) != 48) throw std::invalid_argument("only 48");
    return kDoubles(call);
  };
  head = wrong_when([](const Call& call) { return width_of(call) != 48; });
  CHECK(failing().empty());
  CHECK(outcome(Check::shape_sweep).skipped > 0);
  CHECK(mentions(last.notes, "no trial with another `n`"));
}

TEST_CASE("a seed gives the same trials on a machine of any speed") {
  const auto sizes_tried = [](double ns) {
    Bench bench;
    std::vector<Sizes> tried;
    bench.base = with_effects([&](const Call& call, Outcome& outcome) {
      outcome.ns = outcome.host_ns = ns * static_cast<double>(call.x().size());
      tried.push_back(call.inputs.sizes);
    });
    bench.verify();
    return tried;
  };
  CHECK(sizes_tried(1) == sizes_tried(1e9));
}

TEST_CASE_FIXTURE(Bench, "many operations shrink the trials, or else cut a check short") {
  SUBCASE("they fall with a size") {
    base = with_effects([](const Call& call, Outcome& outcome) {
      outcome.counts.operations = 100 * static_cast<double>(width_of(call));
    });
    CHECK(verifier().working_sizes.at("n") == 12);
  }
  SUBCASE("they do not") {
    base = with_effects([](const Call&, Outcome& outcome) { outcome.counts.operations = 3000; });
    CHECK(verifier().working_sizes.at("n") == 48);
  }
  SUBCASE("no size may vary") {
    workload = {.inputs = {tensor_spec("x", {"2", "48"})}};
    base = with_effects([](const Call&, Outcome& outcome) { outcome.counts.operations = 1e6; });
    CHECK(failing().empty());
    CHECK(outcome(Check::stability).summary.ends_with("cut short, since calls are slow"));
  }
}

TEST_CASE_FIXTURE(Bench, "a kernel that raises when it is counted is verified all the same") {
  base = with_effects([](const Call& call, Outcome&) {
    if (call.options.count) throw std::invalid_argument("no modes");
  });
  CHECK(failing().empty());
}

TEST_CASE_FIXTURE(Bench, "no trial makes the cube of a large size") {
  std::int64_t widest = 0;
  const auto cube = [&](DType type, std::int64_t n) {
    widest = std::max(widest, n);
    REQUIRE(n < 300);
    return filled(type, {n, n, n}, 0);
  };
  workload = {.dims = {{"n", 16}}, .inputs = {tensor_spec("x", {"n"})}};
  SUBCASE("as an input") {
    workload.inputs = {tensor_spec("x", {"n", "n", "n"})};
    base = with_effects([&](const Call& call, Outcome&) { cube(dtype, width_of(call)); });
  }
  SUBCASE("as a result") {
    head = base = [&](const Call& call) { return giving(cube(dtype, width_of(call))); };
  }
  SUBCASE("from a generator") {
    workload.generator = Symbol{};
    generator = [&](const MakeRequest& request) {
      return Arguments{{{.name = "y", .held = cube(request.dtype, request.sizes.at("n"))}},
                       {{.key = "y", .leaf = "y"}}};
    };
  }
  CHECK(failing().empty());
  CHECK(widest == 33);
}

TEST_CASE_FIXTURE(Bench, "each timed size needs its own evidence, on milder values if need be") {
  batches = {2, 64};
  const auto is_large = [](const Call& call) { return call.x().shape[0] == 64; };
  const Kernel infinite = elementwise([](double) { return HUGE_VAL; });
  double overflows_past = 0.5;
  base = [&](const Call& call) {
    return is_large(call) && summarise(call.x()).peak() > overflows_past ? infinite(call)
                                                                         : kDoubles(call);
  };
  SUBCASE("an honest head") {
    CHECK(failing().empty());
    CHECK(std::ranges::min(last.agreed) > 0);
    CHECK_FALSE(last.unproven);
  }
  SUBCASE("a wrong head") {
    head = wrong_when(is_large);
    CHECK(failing() == "smoke ");
  }
  SUBCASE("a head that always overflows") {
    head = [&](const Call& call) { return is_large(call) ? infinite(call) : kDoubles(call); };
    CHECK(failing() == "smoke ");
  }
  SUBCASE("no values are mild enough") {
    overflows_past = -1;
    head = wrong_when(is_large);
    CHECK(failing().empty());
    CHECK(last.agreed.at(0) > 0);
    CHECK(last.agreed.at(1) == 0);
    CHECK(last.unproven.value_or("").find("batch=64") != std::string::npos);
  }
}

TEST_CASE_FIXTURE(Bench, "a slow kernel is called few times at its timed size, right or wrong") {
  int at_full_size = 0;
  base = with_effects([&](const Call& call, Outcome& outcome) {
    outcome.counts.operations = 170 * static_cast<double>(width_of(call) * call.x().shape[0]);
    at_full_size += width_of(call) == 48 && call.x().shape[0] == 2 ? 1 : 0;
  });
  SUBCASE("right") { CHECK(failing().empty()); }
  SUBCASE("wrong") {
    head = wrong_when([](const Call&) { return true; });
    CHECK(failing() == "smoke ");
    CHECK(at_full_size <= 3);
  }
  SUBCASE("slightly wrong") {
    head = elementwise([](double value) { return 2.01 * value; });
    CHECK(failing() == "smoke ");
    CHECK(at_full_size <= 3);
  }
  CHECK(at_full_size <= 12);
}

TEST_CASE_FIXTURE(Bench, "a result that is wrong at the timed size alone is ruled on once") {
  int at_full_size = 0;
  base = with_effects([&](const Call& call, Outcome& outcome) {
    outcome.counts.operations = 170 * static_cast<double>(width_of(call) * call.x().shape[0]);
    at_full_size += call.x().size() == 96 && call.inputs.dtype == DType::float64 ? 1 : 0;
  });
  head = wrong_when([](const Call& call) { return call.x().size() == 96; });
  CHECK(failing() == "smoke ");
  CHECK(at_full_size == 1);
}

TEST_CASE_FIXTURE(Bench, "a fault that a large trial meets first is ruled on at a small size") {
  int large_calls = 0;
  base = with_effects([&](const Call& call, Outcome& outcome) {
    outcome.counts.operations = 170 * static_cast<double>(width_of(call) * call.x().shape[0]);
    large_calls += width_of(call) == 65 ? 1 : 0;
  });
  head = wrong_when([](const Call& call) { return width_of(call) % 8 == 1; });
  Record record;
  const Sides sides{head_side, &base_side, base_side};
  TrialRunner trials(verifier(), sides, {}, Check::edge_cases, record);
  CHECK_THROWS_AS(trials.attempt(trials.trial_at({{"batch", 2}, {"n", 65}})), Failure);
  CHECK(large_calls == 1);
}

TEST_CASE_FIXTURE(Bench, "every leaf of a declared tree is drawn, and tried alone") {
  workload.inputs.push_back(
      {"parts", InputGroup{.items = {{"", InputGroup{true, {tensor_spec("w", {"n"})}}}},
                           .count = Expression("2")}});
  const Arguments arguments = inputs().arguments;
  REQUIRE(arguments.leaves.size() == 3);
  CHECK(arguments.tree[1].children[1].children[0].leaf == "parts[1]['w']");
  CHECK_FALSE(identical(*arguments.leaves[1].tensor(), *arguments.leaves[2].tensor()));
  head = wrong_when([](const Call& call) { return call.leaf("parts[1]['w']").lead > 0; });
  CHECK(failing() == "edge_cases ");
}

TEST_CASE_FIXTURE(Bench, "inputs that no seed changes claim nothing about remembered results") {
  workload = {.generator = Symbol{}};
  generator = [](const MakeRequest&) {
    return Arguments{{{.name = "x", .held = generate(DType::float32, {64}, {}, {}, 1)}},
                     {{.key = "x", .leaf = "x"}}};
  };
  CHECK(failing().empty());
  CHECK(outcome(Check::fresh_inputs).passed == 0);
}

}  // namespace
}  // namespace kg::harness::fakes
