# Debian ships flamegraph.pl inside a Perl module, not on PATH.
FLAMEGRAPH ?= $$(command -v flamegraph.pl || echo /usr/share/perl5/Devel/NYTProf/flamegraph.pl)
DEMO_INPUT := --no-default-paths --symbol-path fixtures/recordings/bin fixtures/recordings/demo.data

.PHONY: demo
demo: export DEBUGINFOD_URLS :=
demo: SHELL := /bin/bash
demo: $(addprefix $(BUILD)/bin/trace-,symbolize fold diagnose)
	set -o pipefail; $(BUILD)/bin/trace-symbolize -q $(DEMO_INPUT) | $(BUILD)/bin/trace-fold -q | \
		perl $(FLAMEGRAPH) --countname ns >flame.svg
	$(BUILD)/bin/trace-diagnose $(DEMO_INPUT)
	@echo 'Open flame.svg in a browser.'
