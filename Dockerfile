# docker build -t kernelgate .                           torch for the CPU, from conda-forge
# docker build -t kernelgate --build-arg DEVICE=cuda .   torch for CUDA, from pip
# BASE may be any image of Debian 12, Ubuntu 24.04 or later: one with nvcc, to gate .cu files.
ARG BASE=debian:12-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

# Either route brings a C++ compiler, which torch.compile needs when the gate runs.
FROM ${BASE} AS environment
ARG DEVICE=cpu
WORKDIR /opt/kernelgate
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY environment.yml ./
COPY scripts/install scripts/
RUN case "$DEVICE" in \
      cpu) route=conda ;; \
      cuda) route=system ;; \
      *) echo "DEVICE must be cpu or cuda" >&2 && exit 2 ;; \
    esac \
 && apt-get update -qq \
 && apt-get install -qq --yes --no-install-recommends ca-certificates git make \
 && KERNELGATE_ROUTE=$route MAMBA_ROOT_PREFIX=/tmp/mamba PIP_NO_CACHE_DIR=1 scripts/install build \
 && rm -rf /tmp/mamba /root/.cache/conda /var/lib/apt/lists/*
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV PATH=/opt/kernelgate/.env/bin:/usr/local/cuda/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

FROM environment AS build
COPY . .
RUN scripts/with-env scripts/build-into /staging

FROM environment
COPY --from=build /staging /usr/local
WORKDIR /workspace
ENTRYPOINT ["/usr/local/bin/kernelgate"]
CMD ["--help"]
