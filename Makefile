# Thin over the CMake presets. scripts/with-env runs a command among the installed tools.
RUN := scripts/with-env

.PHONY: build test

build:
	$(RUN) cmake --preset default --log-level=WARNING
	$(RUN) cmake --build --preset default

test: build
	$(RUN) ctest --preset default
	$(RUN) python -m pytest -n 2 tests/program
