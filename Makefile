# make [all]   the commands, in build/bin       make check   the tests; check-all adds the rest
# make demo    flame.svg from a recording       make lint    formatting and static checks
# make deps X  the packages that goal X needs   make bench   our speed beside perf's and samply's
# make install into PREFIX, under DESTDIR       make dist    a tarball; make deb, a package
# SANITIZE=address,undefined or SANITIZE=thread builds and tests in a directory of its own.
# V=1 prints each command in full.
VERSION := 0.1.0

# Every core is used unless -j says otherwise. `make clean all` must keep its order.
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS))$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

# $(call step,VERB,FILE) starts a recipe's line, and prints those two words in place of the command.
# On a terminal, each of the many lines of `brief_step` overwrites the one before.
ERASE_LINE := $(if $(MAKE_TERMOUT),\033[K)
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
step = $(if $(V),,@$(if $(SILENT),,printf '$(ERASE_LINE)  %-3s %s$(or $(3),\n)' $(1) '$(2)';))
brief_step = $(call step,$(1),$(2),$(if $(MAKE_TERMOUT),\r))

comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# Asked in the recipes, by the shell: in `make deps demo` the libraries arrive after make starts.
LINKED := libdw libelf libzstd liblzma libdeflate jansson
LIBRARY_CFLAGS = $$($(PKG_CONFIG) --cflags $(LINKED) libxxhash)
LIBRARY_LIBS = $$($(PKG_CONFIG) --libs $(LINKED)) -liberty -ldl -lm

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
LANGUAGE = -std=gnu11 -I. -I$(BUILD)/embedded -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DTRACESYM_VERSION='"$(VERSION)"' $(LIBRARY_CFLAGS) $(if $(CONDA_PREFIX),-idirafter mk/conda)
# The commands and the shared library have the same objects.
POSITION_INDEPENDENT := -fPIC -fno-semantic-interposition
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZER) -pthread $(POSITION_INDEPENDENT) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZER) -pthread $(CFLAGS) -Wl,--as-needed $(LDFLAGS)
LINK_INPUTS = $(filter %.o,$^) $(filter %.a,$^)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
DISASSEMBLER := $(call objects,libtrace/disassemble/disassembler.c)
LIBTRACE_OBJECTS := $(filter-out $(DISASSEMBLER),$(call objects,libtrace/*/*.c))
FORMATS_OBJECTS := $(call objects,formats/*.c formats/*/*.c)
CLI_OBJECTS := $(call objects,tools/cli/*.c)
LIBRARIES := $(BUILD)/libcli.a $(BUILD)/libformats.a $(BUILD)/libtrace.a
COMMANDS := $(patsubst tools/%.c,$(BUILD)/bin/%,$(wildcard tools/trace-*.c))
PRODUCTS := $(COMMANDS)

# Everything that is compiled waits for `deps` when that is a goal, even under -j.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

# The user's flags, kept in a file so that a change to them builds everything again.
USER_FLAGS := $(strip $(VERSION) $(CC) $(POSITION_INDEPENDENT) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(LDLIBS))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PRECIOUS: $(BUILD)/obj/%.o
.PHONY: all clean flags-changed

include $(sort $(wildcard mk/*.mk))

all: $(PRODUCTS)

ifneq ($(USER_FLAGS),$(file <$(BUILD)/flags))
$(BUILD)/flags: flags-changed
endif
$(BUILD)/flags:
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(USER_FLAGS))' >$@

$(PYTHON_LIBRARY): $(BUILD)/flags

$(BUILD)/obj/%.o: %.c $(BUILD)/flags | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call brief_step,CC,$<)$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/libtrace.a: $(LIBTRACE_OBJECTS)
$(BUILD)/libformats.a: $(FORMATS_OBJECTS)
$(BUILD)/libcli.a: $(CLI_OBJECTS)
$(LIBRARIES):
	@rm -f $@
	$(call step,AR,$@)$(AR) rcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/tools/%.o $(LIBRARIES)
	@mkdir -p $(@D)
	$(call step,LD,$@)$(LINK) $(LINK_INPUTS) $(LIBRARY_LIBS) $(LDLIBS) -o $@

clean:
	rm -rf build flame.svg

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
