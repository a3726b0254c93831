# Builds and runs tracesym without root:
#   micromamba create -f environment.yml && micromamba activate tracesym
#   make install PREFIX="$CONDA_PREFIX"
name: tracesym
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=15 # it brings libiberty: see mk/conda/libiberty/demangle.h
  - conda-gcc-specs # the run path, by which libdebuginfod is found too
  - binutils
  - make
  - pkg-config
  - elfutils
  - jansson
  - libcapstone
  - libdeflate
  - liblzma-devel
  - xxhash
  - zlib
  - zstd
