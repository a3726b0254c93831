# CSS and JavaScript become C string literals, which `#include "PATH.inc"` takes in. Lines that hold
# only a /** comment */ are left out.
AS_LITERALS := sed '/^ *\/\*\*.*\*\/$$/d; s/[\\"?]/\\&/g; s/.*/"&\\n"/'
EMBEDDED := $(patsubst %,$(BUILD)/embedded/%.inc,$(wildcard formats/annotate/*.css formats/annotate/*.js))

$(EMBEDDED): $(BUILD)/embedded/%.inc: %
	@mkdir -p $(@D)
	$(call brief_step,GEN,$<)$(AS_LITERALS) $< >$@

$(BUILD)/obj/formats/annotate/html_page.o tidy-formats/annotate/html_page.c: $(EMBEDDED)

# trace-view's modules become one, since a page that is one file cannot import. So an import takes
# one line, no two modules may declare the same name, and main.js, which starts the page, comes last.
VIEW_SCRIPTS := $(filter-out %/main.js %/types.js,$(sort $(wildcard formats/view/*.js))) formats/view/main.js
VIEW_EMBEDDED := $(addprefix $(BUILD)/embedded/formats/view/,script.inc style.inc)

$(BUILD)/embedded/formats/view/script.inc: $(VIEW_SCRIPTS)
$(BUILD)/embedded/formats/view/style.inc: $(sort $(wildcard formats/view/*.css))
$(VIEW_EMBEDDED):
	@mkdir -p $(@D)
	$(call brief_step,GEN,$@)sed '/^ *\/\*\*$$/,/\*\//d; /^import .*;$$/d; s/^export //' $^ | $(AS_LITERALS) >$@

$(BUILD)/obj/formats/view/document.o tidy-formats/view/document.c: $(VIEW_EMBEDDED)

# For b64_ntop.
$(BUILD)/bin/trace-view: LIBRARY_LIBS += -lresolv
