#include "gate/cli/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdlib>
#include <iostream>

#include "gate/support/format.hpp"

namespace kg::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kFrameInterval = 80ms;
constexpr auto kLogInterval = 15s;
constexpr const char* kEraseLine = "\r\x1b[K";

bool is_progress_silent = false;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_terminal(int fd) { return isatty(fd) == 1 && variable("TERM") != "dumb"; }

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// An estimate that has run out is dropped, not shown as zero.
std::string timing_text(double elapsed, std::optional<double> expected_end) {
  const double left = expected_end.value_or(0) - elapsed;
  const std::string text = joined({elapsed >= 1 ? wall_time(elapsed) : "",
                                   left >= 1 ? fmt::format("about {} left", wall_time(left)) : ""},
                                  ", ");
  return text.empty() ? "" : " [" + text + "]";
}

}  // namespace

void say(const std::string& line) { std::cerr << "kernelgate: " << plain_text(line) << '\n'; }

void say_lines(const std::string& message) {
  std::cerr << "kernelgate: " << joined(plain_lines(message), "\n") << '\n';
}

bool use_colour(int fd) {
  if (!variable("NO_COLOR").empty()) return false;
  for (const char* name : {"FORCE_COLOR", "CLICOLOR_FORCE"}) {
    if (!variable(name).empty() && variable(name) != "0") return true;
  }
  return is_terminal(fd);
}

void silence_progress() { is_progress_silent = true; }

ConsoleProgress::ConsoleProgress() : live_(is_terminal(STDERR_FILENO)) {}

ConsoleProgress::~ConsoleProgress() { erase(); }

void ConsoleProgress::begin(const std::string& activity, std::optional<double> expected_seconds) {
  activity_ = activity;
  status_.clear();
  began_ = Clock::now();
  expected_end_ = expected_seconds;
  show();
}

void ConsoleProgress::update(const std::string& status, std::optional<double> seconds_left) {
  status_ = status;
  if (seconds_left) expected_end_ = seconds_since(began_) + *seconds_left;
  tick();
}

void ConsoleProgress::tick() {
  if (activity_.empty()) return;
  if (Clock::now() - shown_ >= (live_ ? kFrameInterval : kLogInterval)) show();
}

void ConsoleProgress::end() {
  activity_.clear();
  erase();
}

void ConsoleProgress::show() {
  if (is_progress_silent) return;
  shown_ = Clock::now();
  const std::string what = plain_text(joined({activity_, status_}, ": "));
  const std::string timing = timing_text(seconds_since(began_), expected_end_);
  if (!live_) {
    std::cerr << what + timing + '\n';
    return;
  }
  constexpr std::array kSpinner{"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
  // A line that wrapped could not be erased, so the activity gives way to the estimate.
  const std::size_t width = std::max<std::size_t>(terminal_width(), 4) - 3;
  const std::string line = clipped(what, width - std::min(width / 2, timing.size())) + timing;
  std::cerr << fmt::format("{}{} {}", kEraseLine, kSpinner.at(frame_++ % kSpinner.size()),
                           clipped(line, width));
  drawn_ = true;
}

void ConsoleProgress::erase() {
  if (drawn_) std::cerr << kEraseLine;
  drawn_ = false;
}

}  // namespace kg::cli
