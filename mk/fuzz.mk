# `make fuzz` runs libFuzzer on each parser, under ASan and UBSan; `make fuzz-text` on one.
# What it finds lands in tests/fuzz/findings/PARSER, where `make check` replays it ever after.
FUZZ_SECONDS ?= 600
PARSERS := perf_data text stream perf_map jitdump python_log kallsyms unwinder cache pprof
fuzz_target = $(if $(filter perf_data text pprof,$(1)),recording,$(1))
FUZZ_TARGETS := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_PARTS = $(BUILD)/obj/tests/fuzz/fuzz.o $(BUILD)/libformats.a $(BUILD)/libtrace.a

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%_fuzz.o $(FUZZ_PARTS)
	@mkdir -p $(@D)
	$(call brief_step,LD,$@)$(LINK) -fsanitize=fuzzer $^ $(LIBRARY_LIBS) $(LDLIBS) -o $@

$(BUILD)/replayers/%: $(BUILD)/obj/tests/fuzz/%_fuzz.o $(BUILD)/obj/tests/fuzz/replay.o $(FUZZ_PARTS)
	@mkdir -p $(@D)
	$(call brief_step,LD,$@)$(LINK) $^ $(LIBRARY_LIBS) $(LDLIBS) -o $@

$(SUITES): $(if $(filter %/fuzz.bats,$(TESTS)),$(addprefix $(BUILD)/replayers/,$(FUZZ_TARGETS)))

.PHONY: fuzz fuzzers $(addprefix fuzz-,$(PARSERS))
fuzz: $(addprefix fuzz-,$(PARSERS))

fuzzers: all
	$(MAKE) CC=clang CFLAGS='-O1 -g' BUILD=build/fuzz SANITIZE=fuzzer-no-link,address,undefined \
		$(addprefix build/fuzz/fuzzers/,$(FUZZ_TARGETS))
	PATH='$(abspath $(BUILD))/bin':"$$PATH" tests/fuzz/seed build/fuzz/inputs

$(addprefix fuzz-,$(PARSERS)): fuzz-%: fuzzers
	@mkdir -p tests/fuzz/findings/$*
	build/fuzz/fuzzers/$(call fuzz_target,$*) -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-max_len=16384 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=tests/fuzz/findings/$*/ build/fuzz/inputs/$*
