#include "harness/workers/native/float_state.hpp"

#include <cfenv>

namespace kg::harness::native {

FloatState::FloatState() {
  std::fenv_t state{};
  std::fegetenv(&state);
  const auto add = [&](const char* name, unsigned bits) { settings_[name] = bits; };
#if defined(__x86_64__)
  const unsigned vector = state.__mxcsr;
  const unsigned x87 = state.__control_word;
  add("flush-to-zero", vector & 0x8040);
  add("the rounding mode", (vector & 0x6000) | (x87 & 0xc00));
  add("which floating-point exceptions trap", (vector & 0x1f80) | (x87 & 0x3f));
  add("the precision of `long double`", x87 & 0x300);
  add("the x87 registers, as MMX code without `_mm_empty` does,", state.__tags != 0xffff ? 1 : 0);
#elif defined(__aarch64__)
  add("flush-to-zero", state.__fpcr & 0x1080000);
  add("the rounding mode", state.__fpcr & 0xc00000);
  add("which floating-point exceptions trap", state.__fpcr & 0x9f00);
#else
  add("the rounding mode", static_cast<unsigned>(std::fegetround()));
#endif
}

std::vector<std::string> FloatState::changes() const {
  std::vector<std::string> names;
  for (const auto& [name, bits] : FloatState().settings_) {
    if (bits != settings_.at(name)) names.push_back(name);
  }
  return names;
}

DirectedRounding::DirectedRounding(std::optional<bool> up) : is_directed_(up.has_value()) {
  if (up) std::fesetround(*up ? FE_UPWARD : FE_DOWNWARD);
}

DirectedRounding::~DirectedRounding() {
  if (is_directed_) std::fesetround(FE_TONEAREST);
}

}  // namespace kg::harness::native
