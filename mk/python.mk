# The library that trace-python preloads. It enters programs that we did not build, perhaps on an
# older glibc, so it takes none of the flags that would tie it to a runtime or to this machine:
# sanitizers, fortified calls, the large-file fcntl (glibc 2.28), packed relocations (2.36).
PYTHON_LIBRARY := $(BUILD)/lib/tracesym/libtracesym-python.so
PRODUCTS += $(PYTHON_LIBRARY)

$(PYTHON_LIBRARY): $(wildcard tools/python/*.[ch]) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call step,CC,$@)$(CC) -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE $(WARNINGS) \
		$(filter -g% -W% -ffile-prefix-map=% -fdebug-prefix-map=%,$(filter-out -Wp%,$(CFLAGS))) \
		-O2 -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -fno-omit-frame-pointer \
		-shared -Wl,--build-id,-z,relro,-z,now $(filter %.c,$^) -o $@

$(BUILD)/bin/trace-python: | $(PYTHON_LIBRARY)
