# docker build -t kernelgate .                           torch for the CPU, from conda-forge
# docker build -t kernelgate --build-arg DEVICE=cuda .   torch for CUDA, from pip
# docker build -t kernelgate --build-arg DEVICE=slim .   no torch: for C and C++, `post` and `merge`
# BASE may be any image of Debian 12, Ubuntu 24.04 or later: one with nvcc, to gate .cu files.
ARG BASE=debian:12-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS base
WORKDIR /opt/kernelgate
RUN apt-get update -qq \
 && apt-get install -qq --yes --no-install-recommends ca-certificates git make \
 && rm -rf /var/lib/apt/lists/*

# The archive that `make dist` has left, if it is of this source. Otherwise a new build.
FROM base AS program
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY . .
RUN set -- dist/kernelgate-*-linux-"$(uname -m)".tar.gz \
 && if [ -f "$1" ] && [ "$(cat dist/SOURCE_DIGEST)" = "$(scripts/source-digest)" ]; then \
      mkdir /staging && tar --extract --file "$1" --strip-components 1 --directory /staging; \
    else \
      scripts/install toolchain && scripts/build-into /staging; \
    fi

# Each has a C++ compiler, which `build:` and torch.compile need when the gate runs.
FROM base
ARG DEVICE=cpu
# PyPI's torch is for the newest CUDA, which needs a driver as new. PyTorch has an index for each.
ARG PIP_INDEX_URL
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY scripts/install scripts/
COPY scripts/environments/torch.yml scripts/environments/
RUN export MAMBA_ROOT_PREFIX=/tmp/mamba PIP_NO_CACHE_DIR=1 \
 && case "$DEVICE" in \
      slim) scripts/install compiler ;; \
      cpu) KERNELGATE_ROUTE=conda scripts/install torch ;; \
      cuda) KERNELGATE_ROUTE=system KERNELGATE_DEVICE=cuda scripts/install torch ;; \
      *) echo "DEVICE must be cpu, cuda or slim" >&2 && exit 2 ;; \
    esac \
 && rm -rf /tmp/mamba /root/.cache/conda /var/lib/apt/lists/*
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV PATH=/opt/kernelgate/.env-torch/bin:/usr/local/cuda/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
COPY --from=program /staging /usr/local
WORKDIR /workspace
ENTRYPOINT ["/usr/local/bin/kernelgate"]
CMD ["--help"]
