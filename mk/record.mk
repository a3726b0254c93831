$(BUILD)/bin/trace-record: $(call objects,tools/record/*.c)
