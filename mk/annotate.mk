# Loading capstone takes longer than all the other libraries, so only what disassembles links it.
$(BUILD)/bin/trace-annotate $(BUILD)/tests/disassembler_test: \
	LIBRARY_LIBS += $$($(PKG_CONFIG) --libs capstone)
