# CSS and JavaScript become C string literals, which `#include "PATH.inc"` takes in. Lines that hold
# only a /** comment */ are left out.
EMBEDDED := $(patsubst %,$(BUILD)/embedded/%.inc,$(wildcard formats/*/*.css formats/*/*.js))

$(EMBEDDED): $(BUILD)/embedded/%.inc: %
	@mkdir -p $(@D)
	$(call brief_step,GEN,$<)sed '/^ *\/\*\*.*\*\/$$/d; s/[\\"]/\\&/g; s/.*/"&\\n"/' $< >$@

$(BUILD)/obj/formats/annotate/html_page.o tidy-formats/annotate/html_page.c: $(EMBEDDED)
