#include "gate/support/files.hpp"

#include <fmt/format.h>
#include <sys/param.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "gate/support/errors.hpp"

namespace kg {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Close>;

std::string last_error() { return std::generic_category().message(errno); }

bool put(std::FILE* file, std::string_view text) {
  return file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
         std::fflush(file) == 0;
}

bool put(const fs::path& path, const char* mode, std::string_view text) {
  const File file(std::fopen(path.c_str(), mode));
  return put(file.get(), text);
}

/// A device, a pipe or an inherited descriptor, which a rename would destroy or miss.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path == "/dev/stderr" || path.parent_path() == "/dev/fd";
}

bool replace(const fs::path& path, std::string_view text) {
  // Follows a link, so that its target is replaced and the link stays.
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  // One that leads to no file yet has not been followed.
  for (int links = 0; fs::is_symlink(target); ++links) {
    errno = ELOOP;
    if (links == MAXSYMLINKS) return false;
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
  }
  fs::create_directories(target.parent_path());
  // A file mounted into a container may be writable where its folder is not.
  if (access(target.parent_path().c_str(), W_OK) != 0) return put(target, "we", text);
  const fs::path draft = target.parent_path() / fmt::format(".kernelgate-{}.tmp", getpid());
  if (put(draft, "wxe", text) && std::rename(draft.c_str(), target.c_str()) == 0) return true;
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  return cause == EBUSY && put(target, "we", text);
}

}  // namespace

bool is_standard_output(const fs::path& path) {
  return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1";
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  const auto refuse = [&](const std::string& cause) {
    return UsageError(fmt::format("cannot read {}: {}", path.string(), cause));
  };
  const std::string too_large = fmt::format("it is larger than the limit of {} bytes", max_bytes);
  const File file(std::fopen(path.c_str(), "re"));
  if (!file) throw refuse(last_error());
  std::error_code unknown;
  if (fs::file_size(path, unknown) > max_bytes && !unknown) throw refuse(too_large);
  std::string text;
  std::array<char, 65536> chunk{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) throw refuse(last_error());
    text.append(chunk.data(), count);
    if (text.size() > max_bytes) throw refuse(too_large);
  }
  return text;
}

void write_file(const fs::path& path, std::string_view text) {
  bool written = false;
  if (is_standard_output(path)) {
    written = put(stdout, text);
  } else {
    written = is_stream(path) ? put(path, "ae", text) : replace(path, text);
  }
  if (!written) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
}

void require_writable(const fs::path& path) {
  if (is_standard_output(path)) return;
  if (path.empty()) throw UsageError("an output's path is empty; name a file, or - for stdout");
  const auto refuse = [&](const std::string& cause) {
    return UsageError(fmt::format("cannot write {}: {}", path.string(), cause));
  };
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) {
    throw refuse("it is a folder; name a file in it");
  }
  if (access(path.c_str(), W_OK) == 0) return;
  if (errno != ENOENT) throw refuse(last_error());
  fs::path folder = fs::absolute(path).parent_path();
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  if (access(folder.c_str(), W_OK | X_OK) != 0) throw refuse(last_error());
}

}  // namespace kg
