# Builds and runs tracesym without root:
#   micromamba create -f environment.yml && micromamba activate tracesym
#   make install PREFIX="$CONDA_PREFIX"
name: tracesym
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=15 # it brings libiberty: see mk/conda/libiberty/demangle.h
  - conda-gcc-specs # gives the commands a run path
  - binutils
  - make
  - pkg-config
  - elfutils # its libdebuginfod is a dummy: to download, put the system's in LD_PRELOAD
  - jansson
  - libcapstone
  - libdeflate
  - liblzma-devel
  - xxhash
  - zlib
  - zstd
