#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

std::string poisoned_buffers(TrialRunner& exam) {
  // NaN in every float format, and a large finite number, which a maximum does not pass over.
  constexpr std::array<std::uint8_t, 2> kPatterns{0xff, 0x7b};
  std::vector<Sizes> shapes{exam.home()};
  if (!is_compiled(exam.runtime)) {
    // Unwritten output is most often the ragged end of a tile.
    Sizes ragged = exam.home();
    for (auto& [name, size] : ragged) size = exam.subject.space.nearest(name, size + 1);
    shapes.push_back(ragged);
    if (exam.timed_sizes.front() != exam.home()) shapes.push_back(exam.timed_sizes.front());
  }
  Runner& reference = exam.subject.workers.reference();
  const Runtime its_runtime = exam.subject.workers.settings().reference
                                  ? KernelWorkers::plain_runtime(reference)
                                  : exam.runtime;
  const bool alone = reference.site().tree == exam.head().site().tree;
  for (const Sizes& sizes : shapes) {
    if (exam.passed >= 2 && exam.out_of_time()) break;
    Trial trial = exam.trial_at(sizes);
    for (const std::uint8_t pattern : kPatterns) {
      trial.poison = pattern;
      try {
        exam.attempt(trial);
      } catch (Failure& failure) {
        // A part that the reference leaves unwritten too is no part of the result.
        const Inputs inputs = exam.subject.maker.make(trial);
        const Outcome clean = exam.subject.expected(inputs, exam.runtime).kept();
        const Outcome poisoned = reference.call(inputs, its_runtime, {.poison = pattern});
        if (alone || exam.subject.judge.traits.unseedable ||
            exam.subject.judge.close(inputs, clean, poisoned)) {
          failure.message += " when new memory is not empty";
          throw;
        }
        ++exam.skipped;
        exam.skip_reason = "the reference itself reads memory that it has not written";
      }
    }
  }
  return "new memory held two kinds of poison";
}

}  // namespace kg::harness::checks
