LIBRARY_OBJECTS := $(call objects,$(wildcard interpose/*/*.[cS] interpose/*/*/*.[cS]))

# -z nodelete: our exit handler and thread destructors must outlive any dlclose.
# -z now: no lazy binding inside a hook, where it could enter the dynamic linker under a lock.
LIBRARY_LDFLAGS := -shared -pthread -Wl,--version-script=interpose/exports.map \
                   -Wl,-z,nodelete,-z,now,-z,defs,--as-needed

$(BUILD)/obj/interpose/%.o: OWN_CPPFLAGS += -isystem $(CUDA_INCLUDE)

$(BUILD)/obj/%.o: %.S
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# libunwind and libdw are opened at need; a release tarball keeps its copies in lib/streamsan.
$(LIBRARY): $(LIBRARY_OBJECTS) $(CORE) interpose/exports.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LIBRARY_LDFLAGS) -Wl,-soname,$(@F) \
	    -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/streamsan' $(DEPS_LDFLAGS) $(LDFLAGS) \
	    $(LIBRARY_OBJECTS) $(CORE) -ldl -o $@

all: $(LIBRARY)
