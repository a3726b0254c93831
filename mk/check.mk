# Tests and static checks.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*_test.c))
TESTS ?= $(wildcard tests/unit/*_test.c tests/cli/*.bats)

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libformats.a $(BUILD)/libtrace.a
	@mkdir -p $(@D)
	$(call brief_step,LD,$@)$(LINK) $(LINK_INPUTS) $(LIBRARY_LIBS) \
		$$($(PKG_CONFIG) --libs cmocka) $(LDLIBS) -o $@

# A test with the tag `extra` needs a daemon, a browser, a JDK, a cross toolchain, conda or the
# corpus, or is one of the largest scale tests. One with `wider` covers more interpreters or
# recordings where they are at hand. `check-rest` runs only these two kinds.
SUITES := check check-all check-rest
TAGS_check := '!extra'
TAGS_check-rest := extra wider

.PHONY: $(SUITES) lint format
SELECTED_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(TESTS))
$(SUITES): all $(filter $(UNIT_TESTS),$(SELECTED_TESTS))
	@SUITE=$@ BUILD='$(abspath $(BUILD))' CORPUS='$(abspath $(CORPUS))' SANITIZE='$(SANITIZE)' \
		tests/run $(addprefix --tags=,$(TAGS_$@)) $(if $(STRICT),--strict) \
		$(if $(filter check-rest,$@),$(filter %.bats,$(TESTS)),$(SELECTED_TESTS))

FILES ?= $(shell find .ci examples fixtures formats library libtrace mk tests tools -type f)
C_FILES = $(filter %.c %.h %.cc,$(FILES))
C_SOURCES = $(filter-out tests/% fixtures/%,$(filter %.c,$(FILES)))
SHELL_FILES = $(shell grep -lE '^\#!.*(/sh|bash|bats)$$|^\# shellcheck shell' $(FILES) </dev/null)
SCRIPT_FILES = $(filter %.js,$(FILES))
SCRIPT_SOURCES = $(filter-out tests/% fixtures/%,$(SCRIPT_FILES))
PYTHON_SOURCES = $(filter-out tests/% fixtures/%,$(filter %.py,$(FILES)))

format:
	clang-format -i $(C_FILES)

# One goal for each file and tool, so that they run side by side.
TIDY_GOALS = $(addprefix tidy-,$(filter %.c,$(FILES)))
LINT_GOALS = lint-format lint-shell lint-python lint-scripts $(TIDY_GOALS)
.PHONY: $(LINT_GOALS)
lint: $(LINT_GOALS)
$(LINT_GOALS): | $(AFTER_DEPS)

lint-format:
	@$(if $(C_FILES),clang-format --dry-run -Werror $(C_FILES))

# Programs that use the library include its header as if it were installed.
$(TIDY_GOALS): LANGUAGE += -Ilibrary
$(TIDY_GOALS): tidy-%:
	@$(if $(filter $*,$(C_SOURCES)),gcc $(LANGUAGE) $(WARNINGS) -Werror -fsyntax-only $*)
	@$(if $(filter $*,$(C_SOURCES)),clang $(LANGUAGE) $(WARNINGS) -Werror -fsyntax-only $*)
	@log=$$(clang-tidy --quiet $* -- $(LANGUAGE) 2>&1) || { echo "$$log"; false; }

lint-shell:
	@$(if $(SHELL_FILES),shellcheck -x $(SHELL_FILES))

lint-python:
	@$(if $(PYTHON_SOURCES),mypy --strict --cache-dir=$(BUILD)/mypy $(PYTHON_SOURCES))

# Only Debian's own build of Node finds Debian's modules unasked.
lint-scripts:
	@$(if $(SCRIPT_FILES),NODE_PATH=/usr/share/nodejs eslint --format unix $(SCRIPT_FILES))
	@$(if $(SCRIPT_SOURCES),tsc --allowJs --checkJs --strict --noEmit --target es2020 --module es2020 $(SCRIPT_SOURCES))
