# The Debian packages that each goal needs. `make deps GOAL` installs those that are missing.
PACKAGES := gcc libc6-dev pkg-config libelf-dev libdw-dev libdebuginfod-dev libzstd-dev \
	liblzma-dev libdeflate-dev libjansson-dev libiberty-dev libxxhash-dev

# The demo leaves out the commands that disassemble.
ifneq ($(filter-out deps,$(MAKECMDGOALS)),demo)
PACKAGES += libcapstone-dev
endif

PACKAGES_demo := libdevel-nytprof-perl

PACKAGES_check := $(PACKAGES_demo) bats libcmocka-dev jq zstd xz-utils mandoc linux-perf python3 time
PACKAGES_check += g++ clang lld mold llvm rustc binutils elfutils dwz libc6-dbg python3.11-dbg
PACKAGES_check += gdb golang-go nodejs libdnnl2 bzip2 zsh procps patchelf strace libc6-arm64-cross musl-tools
PACKAGES_check += libtraceevent1 libgoogle-perftools4 libclang-rt-dev

PACKAGES_check-all := $(PACKAGES_check) debuginfod curl chromium python3-jsonschema
PACKAGES_check-all += rsync parallel munge slurmctld slurmd slurm-client iproute2 ocaml-nox gfortran
PACKAGES_check-all += gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user openjdk-17-jdk-headless
PACKAGES_check-all += ruby luajit libc6-dev-i386 lib32gcc-12-dev python3-dev python3-pip python3-setuptools python3-wheel
PACKAGES_check-rest := $(PACKAGES_check-all)

PACKAGES_deb := build-essential debhelper lintian

PACKAGES_lint := clang clang-format clang-tidy shellcheck mypy eslint node-typescript libcmocka-dev

PACKAGES_fuzz := clang libclang-rt-dev zstd python3 binutils

PACKAGES_bench := $(PACKAGES_demo) linux-perf python3 python3.11-dbg libc6-dbg nodejs chromium llvm \
	openjdk-17-jre-headless openjdk-17-dbg

.PHONY: deps
deps:
	@mk/install-packages $(sort $(PACKAGES) $(foreach goal,$(MAKECMDGOALS),$(PACKAGES_$(goal))))
