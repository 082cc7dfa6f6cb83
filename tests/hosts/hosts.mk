# The programs that the tests in tests/e2e/hosts run.
HOSTS := $(BUILD)/hosts
HOST_FLAGS := -DCUDA_API_PER_THREAD_DEFAULT_STREAM
HOST_LIBRARY_FLAGS := $(HOST_FLAGS) -fvisibility=hidden
host_sources = $(addprefix tests/hosts/,$(1))

# $(call host_program,NAME,SOURCES,COMPILE_FLAGS,LINK_FLAGS,LIBS)
host_program = $(eval $(call cuda_program,hosts/$(1),$(call host_sources,$(2)),$(3),$(4),$(5:%=hosts/%)))
host_outputs = $(call cuda_outputs,$(addprefix hosts/,$(1)),$(2))

$(call host_program,libearly_and_late.so,early_and_late.c fill_driver.c,$(HOST_FLAGS),-lcuda)
$(call host_program,lifecycle,lifecycle.c fill_runtime.c,$(HOST_FLAGS),-lcuda,libearly_and_late.so)
$(call host_program,transparency,transparency.cu,--default-stream per-thread,-lcuda)
$(call host_program,long_streak,long_streak.cu)
$(foreach name,chaos endings interruptions,$(call host_program,$(name),$(name).c,,-lcuda))
$(call host_program,libfirst.so,plugin.c fill_runtime.c,$(HOST_LIBRARY_FLAGS))
$(call host_program,libother.so,plugin.c fill_runtime.c,$(HOST_LIBRARY_FLAGS) -DPLUGIN_WORK=other_plugin_work)
$(call host_program,libdriver_user.so,plugin.c fill_driver.c,$(HOST_LIBRARY_FLAGS) -DFILL=fill_with_driver,-lcuda)
$(call host_program,libown_runtime.so,own_runtime.c fill_runtime.c,$(HOST_LIBRARY_FLAGS))
$(call host_program,libjni.so,jni_library.c fill_runtime.c,$(HOST_LIBRARY_FLAGS))
$(foreach tool,address thread,$(call host_program,lifecycle_$(tool),lifecycle.c fill_runtime.c,\
    $(HOST_FLAGS) -fsanitize=$(tool),-fsanitize=$(tool) -lcuda,libearly_and_late.so))

compiler_has = $(filter /%,$(shell $(CC) -print-file-name=$(1) 2>/dev/null))
SANITIZED_HOSTS := $(if $(call compiler_has,libasan.so),lifecycle_address) \
    $(if $(call compiler_has,libtsan.so),lifecycle_thread)

# What links no CUDA, or a runtime other than its variant's.
HOST_BUILD = mkdir -p $(@D) && $(CC) -std=gnu11 -D_GNU_SOURCE -g -fPIC -I. $(WARNINGS) -pthread \
    $(LDFLAGS) -o $@ $(if $(filter %.so,$@),-shared) $(filter %.c %.o,$^)
needs_library = -Wl,--no-as-needed $(abspath $(1)) -Wl,-rpath,$(abspath $(dir $(1)))

$(HOSTS)/loader: tests/hosts/loader.c tests/hosts/host.h
	$(HOST_BUILD) -ldl

$(HOSTS)/loader_with_checker: tests/hosts/loader.c tests/hosts/host.h | $(LIBRARY)
	$(HOST_BUILD) $(call needs_library,$(LIBRARY)) -ldl

$(HOSTS)/libscope_provider.so $(HOSTS)/libother_preload.so: $(HOSTS)/lib%.so: tests/hosts/%.c
	$(HOST_BUILD) -ldl

$(HOSTS)/libscope_asker.so: tests/hosts/scope_asker.c $(HOSTS)/libscope_provider.so
	$(HOST_BUILD) $(call needs_library,$(lastword $^)) -ldl

# Python wheels give their copy of the runtime a name of its own, like this.
$(HOSTS)/libcudart-copy.so.13: $(call standin_objects,runtime,shared) tests/standin/runtime/exports.map
	@mkdir -p $(@D)
	$(STANDIN_LINK) -Wl,--version-script=$(filter %.map,$^) $(filter %.o,$^) -ldl \
	    -Wl,--disable-new-dtags,-rpath,$(abspath $(STANDIN)) -o $@

$(HOSTS)/libown_runtime_copy.so: $(call cuda_object,hosts/libown_runtime.so,own_runtime.c fill_runtime.c) \
        $(HOSTS)/libcudart-copy.so.13
	$(HOST_BUILD) $(call needs_library,$(lastword $^))

real_runtime = $(firstword $(wildcard $(addsuffix /libcudart.so.$(1),$(CUDA_LIB) $(DEPS)/cuda12/lib)))
REAL_RUNTIME_HOSTS := $(foreach major,12 13,$(if $(call real_runtime,$(major)),$(HOSTS)/libreal_runtime_$(major).so))

$(REAL_RUNTIME_HOSTS): $(HOSTS)/libreal_runtime_%.so: tests/hosts/real_runtime.c tests/hosts/host.h
	$(HOST_BUILD) -DRUNTIME=$* $(call needs_library,$(call real_runtime,$*))

$(HOSTS)/JniHost.class: tests/hosts/JniHost.java
	javac -d $(@D) $<

hosts_lifecycle_NEEDS := $(call host_outputs,lifecycle transparency)
hosts_endings_NEEDS := $(call host_outputs,endings,static)
hosts_interruptions_NEEDS := $(call host_outputs,chaos interruptions,static) $(HOSTS)/libscope_provider.so
hosts_transparency_NEEDS := $(call host_outputs,transparency) $(call host_outputs,long_streak,static)
hosts_tools_NEEDS := $(call host_outputs,lifecycle transparency $(SANITIZED_HOSTS)) \
    $(HOSTS)/libother_preload.so
hosts_jvm_NEEDS := $(call host_outputs,libjni.so,static) \
    $(if $(shell command -v javac),$(HOSTS)/JniHost.class)
hosts_loading_NEEDS := $(call host_outputs,libfirst.so libother.so libdriver_user.so libown_runtime.so) \
    $(addprefix $(HOSTS)/,loader loader_with_checker libscope_asker.so libown_runtime_copy.so) \
    $(REAL_RUNTIME_HOSTS)

install_NEEDS := $(call host_outputs,lifecycle $(SANITIZED_HOSTS),static)

HOST_TESTS := $(filter hosts_% install,$(E2E_TESTS))
$(call test_programs,$(HOST_TESTS)): $(call objects,tests/hosts/check.c)
test-build: $(foreach test,$(HOST_TESTS),$($(test)_NEEDS))
