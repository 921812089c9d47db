"""`kernelgate init` for a function of C or C++."""

import pytest

CHECKSUM = {
    "include/types.h": """
        #include <stddef.h>
        #define API __attribute__((visibility("default")))
        typedef unsigned char Byte;
        typedef struct { int x; } Other;
        int elsewhere(float* x);
    """,
    "my lib/sum.c": """
        #include "types.h"
        static const char* brace = "}";  /* void commented(int* x) { */
        static int twice(const int* x) { return 2 * *x; }
        API unsigned long
        checksum(unsigned long seed, const Byte *restrict data, size_t len) {
          while (len--) seed = seed * 31 + *data++;
          return seed;
        }
    """,
}
PRODUCT = {
    "blas.hpp": """
        #include <cstddef>
        namespace blas::dense {
        using Index = std::size_t;
        template <typename T> T first(T* x) { return *x; }
        struct Matrix { void fill(float* x) {} };
        void gemv(Index rows, Index cols, double alpha, const double a[], const double* x,
                  double* y, bool add = true) noexcept;
        }
    """,
    "blas.cpp": """
        #include "blas.hpp"
        void blas::dense::gemv(Index rows, Index cols, double alpha, const double a[],
                               const double* x, double* y, bool add) noexcept {
          for (Index i = 0; i < rows; ++i)
            for (Index j = 0; j < cols; ++j) y[i] += alpha * a[i * cols + j] * x[j] * 31 / 31;
        }
    """,
}


@pytest.mark.parametrize(
    ("files", "named", "source", "kernel"),
    [
        (CHECKSUM, "my lib/sum.c", "my lib/sum.c", "checksum"),
        (PRODUCT, "blas.hpp", "blas.cpp", "gemv"),
    ],
    ids=["c", "c++"],
)
def test_what_it_writes_is_adopted_and_then_catches_a_fault(project, files, named, source, kernel):
    project.commit(files)
    result = project.run("init", named)
    assert result.code == 0, result
    project.commit({})
    result = project.gate("verify")
    assert result.code == 0, result
    project.commit({source: files[source].replace("* 31", "* 33")})
    result = project.gate("verify")
    assert (kernel, "smoke") in result.failed, result


@pytest.mark.parametrize(
    ("source", "arguments", "cause"),
    [
        ('#include "absent.h"\n', [], "CPPFLAGS"),
        ("int f(int x) { return x; }", [], "no function that takes a pointer"),
        ("void f(int* x) {} void g(int* x) {}", [], "f, g"),
        ("void scale(int* x) {}", ["--entry", "scael"], 'did you mean "scale"'),
        ("void f(struct plan* plan) {}", [], "`plan` of f()"),
        ("void f(int** rows) {}", [], "`rows` of f()"),
        ("void f(int* x);", [], "only declares"),
        ("void f(int* x {{ ) ( [[ '", [], "k.c"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(project, source, arguments, cause):
    project.write({"k.c": source})
    result = project.run("init", "k.c", *arguments)
    assert result.code == 2 and cause in result.stderr, result
    assert project.git("status", "--porcelain") == "?? k.c"


def test_the_workflow_fills_the_caches_on_the_default_branch(project):
    project.commit({"k.c": "void f(int* x) {}"})
    project.git("branch", "-m", "master")
    assert project.run("init", "k.c").code == 0
    workflow = (project.path / ".github/workflows/kernelgate.yml").read_text()
    assert "push:\n    branches: ['master']\n" in workflow and "'selfcheck'" in workflow
