#include "harness/process/descriptor.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "harness/process/sanitizer_log.hpp"

namespace kg::harness {
namespace {

constexpr std::size_t kTailBytes = 4000;
constexpr int kTailLines = 20;
constexpr std::size_t kLargeLogBytes = std::size_t{4} << 20;

}  // namespace

void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

Descriptor::Descriptor(int fd, const char* what) : fd_(fd) {
  if (fd < 0) throw_errno(what);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

MemoryFile::MemoryFile(std::string_view content)
    : file_(memfd_create("kernelgate-text", MFD_CLOEXEC), "memfd_create") {
  fcntl(fd(), F_SETFL, O_APPEND);
  append(content);
  lseek(fd(), 0, SEEK_SET);
}

void MemoryFile::append(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written = write(fd(), text.data(), text.size());
    if (written < 0) throw_errno("write");
    text.remove_prefix(static_cast<std::size_t>(written));
  }
}

std::size_t MemoryFile::size() const {
  struct stat status{};
  if (fstat(fd(), &status) != 0) throw_errno("fstat");
  return static_cast<std::size_t>(status.st_size);
}

std::string MemoryFile::last(std::size_t bytes) const {
  const std::size_t total = size();
  std::string text(std::min(bytes, total), '\0');
  const std::size_t start = total - text.size();
  std::size_t done = 0;
  while (done < text.size()) {
    const ssize_t got =
        pread(fd(), &text[done], text.size() - done, static_cast<off_t>(start + done));
    if (got <= 0) break;
    done += static_cast<std::size_t>(got);
  }
  text.resize(done);
  return text;
}

std::string MemoryFile::read() const { return last(std::string::npos); }

std::string MemoryFile::take() const {
  std::string text = read();
  if (!text.empty() && ftruncate(fd(), 0) != 0) throw_errno("ftruncate");
  return text;
}

std::string MemoryFile::tail() const {
  const std::string whole = last(kLargeLogBytes);
  for (SanitizerReport& report : sanitizer_reports(whole)) {
    if (report.is_fatal) return std::move(report.text);
  }
  std::string text = last(kTailBytes);
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  int lines = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == '\n' && ++lines == kTailLines) {
      text.erase(0, at + 1);
      break;
    }
  }
  // A parallel build goes on long after the compiler's complaint.
  constexpr std::string_view kError = " error: ";
  constexpr std::size_t kLongestLine = 500;
  const std::size_t error = whole.find(kError);
  if (error == whole.npos || text.find(kError) != text.npos) return text;
  const std::size_t begin = whole.rfind('\n', error) + 1;
  const std::size_t length = std::min(whole.find('\n', error) - begin, kLongestLine);
  return whole.substr(begin, length) + "\n...\n" + text;
}

void MemoryFile::trim() const {
  if (size() < kLargeLogBytes) return;
  const std::string end = last(kTailBytes);
  if (ftruncate(fd(), 0) == 0) append(end);
}

}  // namespace kg::harness
