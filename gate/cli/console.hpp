#pragma once

#include <unistd.h>

#include <chrono>
#include <optional>
#include <string>

#include "gate/support/progress.hpp"

namespace kg::cli {

/// One line on stderr, after the program's name.
void say(const std::string& line);
/// The same for a message that may have several lines.
void say_lines(const std::string& message);

/// NO_COLOR turns colour off and FORCE_COLOR or CLICOLOR_FORCE on; else it is for terminals.
bool use_colour(int fd = STDOUT_FILENO);

/// For the rest of the program.
void silence_progress();

/// Progress on stderr. A terminal gets one live line, which erases itself. Anything else gets a
/// plain line for each activity, and one more every so often while it lasts.
class ConsoleProgress : public Progress {
 public:
  ConsoleProgress();
  ~ConsoleProgress() override;

  void begin(const std::string& activity, std::optional<double> expected_seconds) override;
  void update(const std::string& status, std::optional<double> seconds_left) override;
  void tick() override;
  void end() override;

 private:
  using Clock = std::chrono::steady_clock;

  void show();
  void erase();

  bool live_;
  bool drawn_ = false;
  std::size_t frame_ = 0;
  std::string activity_;
  std::string status_;
  Clock::time_point began_;
  Clock::time_point shown_;
  /// In seconds from `began_`.
  std::optional<double> expected_end_;
};

}  // namespace kg::cli
