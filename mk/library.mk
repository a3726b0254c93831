# The number changes only if a released function does, which none may.
SONAME := libtracesym.so.1
SHARED_LIBRARY := $(BUILD)/lib/$(SONAME)
PRODUCTS += $(SHARED_LIBRARY)

$(SHARED_LIBRARY): $(BUILD)/obj/library/tracesym.o $(BUILD)/libformats.a $(BUILD)/libtrace.a library/tracesym.map
	@mkdir -p $(@D)
	$(call step,LD,$@)$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,--version-script=library/tracesym.map $(LINK_INPUTS) $(LIBRARY_LIBS) $(LDLIBS) -o $@
