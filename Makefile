# Thin over the CMake presets. Every target first installs what it needs: see docs/contributing.md.
RUN := scripts/with-env

.PHONY: configure build demo test test-integration test-gpu bench dist lint format
.DEFAULT_GOAL := build

configure:
	@scripts/install build
	$(RUN) cmake --preset default --log-level=WARNING

build: configure
	$(RUN) cmake --build --preset default

demo: build
	@$(RUN) scripts/demo

test: build
	$(RUN) ctest --preset default
	$(RUN) python -m pytest -n 2 --dist loadfile tests/program

test-integration: build
	@scripts/install integration
	$(RUN) python -m pytest tests/integration

# Where KERNELGATE names a program, nothing is fetched or built.
test-gpu: $(if $(KERNELGATE),,build)
	$(if $(KERNELGATE),,$(RUN)) tests/gpu/run

bench: build
	$(RUN) bench/run

dist:
	@scripts/install dist
	scripts/dist

lint:
	@scripts/install build
	@scripts/install lint
	$(RUN) scripts/lint

format:
	@scripts/install lint
	scripts/lint format
