#include "gate/support/files.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

#include "gate/support/errors.hpp"

namespace kg {
namespace {

namespace fs = std::filesystem;

struct Folder {
  Folder() {
    std::string name = fs::temp_directory_path() / "kernelgate-test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  fs::path path;
};

TEST_CASE_FIXTURE(Folder, "writing makes folders, follows links and leaves no draft behind") {
  const fs::path file = path / "a/b/report.json";
  require_writable(file);
  write_file(file, "a long first text");
  fs::create_symlink(file, path / "link");
  write_file(path / "link", "second");
  CHECK(fs::is_symlink(path / "link"));
  CHECK(read_file(file, 6) == "second");
  CHECK(std::distance(fs::directory_iterator(file.parent_path()), {}) == 1);
}

TEST_CASE_FIXTURE(Folder, "a path that cannot be written is refused beforehand") {
  write_file(path / "file", "");
  CHECK_THROWS_AS(require_writable(path), UsageError);
  CHECK_THROWS_AS(require_writable(path / "new/"), UsageError);
  CHECK_THROWS_AS(require_writable(path / "file/below"), UsageError);
  CHECK_THROWS_AS(require_writable(""), UsageError);
}

TEST_CASE("a full device is an error, and stays a device") {
  CHECK_THROWS_AS(write_file("/dev/full", "text"), std::system_error);
  CHECK(fs::is_character_file("/dev/full"));
}

TEST_CASE_FIXTURE(Folder, "reading stops at its limit, also where a size is not known beforehand") {
  write_file(path / "file", "12345");
  CHECK_THROWS_AS(read_file(path / "file", 4), UsageError);
  CHECK_THROWS_AS(read_file("/dev/zero", 1 << 20), UsageError);
  CHECK_THROWS_AS(read_file(path / "absent", 4), UsageError);
  CHECK_THROWS_AS(read_file(path, 1 << 20), UsageError);
}

}  // namespace
}  // namespace kg
