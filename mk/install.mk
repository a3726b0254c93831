# trace-python finds its library at ../lib/tracesym, so those two directories always follow PREFIX,
# and the installed tree may be moved.
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
MANDIR ?= $(PREFIX)/share/man
BASH_COMPLETION_DIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(PREFIX)/share/zsh/site-functions
INSTALL ?= install

COMMAND_NAMES := $(notdir $(COMMANDS))
MAN_PAGES := $(notdir $(wildcard man/*.[1-8]))

# The loops are the shell's, since the name of a directory may hold spaces.
.PHONY: install uninstall
install: all
	$(INSTALL) -D -m 755 -t "$(DESTDIR)$(PREFIX)/bin" $(COMMANDS)
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/tracesym" $(PYTHON_LIBRARY)
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" library/tracesym.h
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(SHARED_LIBRARY)
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libtracesym.so"
	printf '%s\n' 'Name: tracesym' 'Description: Reads profiles, and symbolizes addresses' \
		'Version: $(VERSION)' 'Cflags: "-I$(PREFIX)/include"' 'Libs: "-L$(LIBDIR)" -ltracesym' | \
		$(INSTALL) -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/tracesym.pc"
	set -e; for page in $(MAN_PAGES); do \
		$(INSTALL) -D -m 644 man/$$page "$(DESTDIR)$(MANDIR)/man$${page##*.}/$$page"; \
	done
	set -e; umask 022; \
	mkdir -p "$(DESTDIR)$(BASH_COMPLETION_DIR)" "$(DESTDIR)$(ZSH_COMPLETION_DIR)"; \
	for name in $(COMMAND_NAMES); do \
		mk/completions bash $(BUILD)/bin/$$name >"$(DESTDIR)$(BASH_COMPLETION_DIR)/$$name"; \
		mk/completions zsh $(BUILD)/bin/$$name >"$(DESTDIR)$(ZSH_COMPLETION_DIR)/_$$name"; \
	done

uninstall:
	set -e; for name in $(COMMAND_NAMES); do \
		rm -f "$(DESTDIR)$(PREFIX)/bin/$$name" "$(DESTDIR)$(BASH_COMPLETION_DIR)/$$name" \
			"$(DESTDIR)$(ZSH_COMPLETION_DIR)/_$$name"; \
	done
	set -e; for page in $(MAN_PAGES); do rm -f "$(DESTDIR)$(MANDIR)/man$${page##*.}/$$page"; done
	rm -rf "$(DESTDIR)$(PREFIX)/lib/tracesym"
	rm -f "$(DESTDIR)$(PREFIX)/include/tracesym.h" "$(DESTDIR)$(LIBDIR)/$(SONAME)" \
		"$(DESTDIR)$(LIBDIR)/libtracesym.so" "$(DESTDIR)$(LIBDIR)/pkgconfig/tracesym.pc"
