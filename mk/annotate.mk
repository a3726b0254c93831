# Loading capstone takes longer than all the other libraries, so only what disassembles links it.
# The one object that needs its header stays out of libtrace.a, so the rest builds without it.
DISASSEMBLING := $(BUILD)/bin/trace-annotate $(BUILD)/bin/trace-view $(BUILD)/tests/disassembler_test
$(DISASSEMBLING): $(DISASSEMBLER)
$(DISASSEMBLING): LIBRARY_LIBS += $$($(PKG_CONFIG) --libs capstone)
