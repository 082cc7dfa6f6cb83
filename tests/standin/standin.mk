# The stand-in for CUDA, and the functions that build a CUDA program for it and for a GPU.
# README.md in this folder says how to use them.
STANDIN := $(BUILD)/cuda/standin
STANDIN_LIBRARIES := $(addprefix $(STANDIN)/,libcuda.so.1 libcudart.so.13 libcudart_static.a)
OBJCOPY ?= objcopy

HAVE_GPU ?= $(wildcard /dev/nvidiactl)
CUDA_DEVICES := standin $(if $(HAVE_GPU),gpu)
# One architecture and its PTX: the GPU's own, which spares it a compilation at each start.
CUDA_ARCH ?= sm_$(or $(if $(HAVE_GPU),$(shell $(dir $(NVCC))__nvcc_device_query 2>/dev/null | grep -oE '^[0-9]+')),75)
CUDA_ARCH := $(CUDA_ARCH)

# CUB refuses to launch if its kernels seem to be built for an architecture that it was not.
STANDIN_CPPFLAGS := -DSTANDIN_ARCH=$(shell echo '$(CUDA_ARCH)' | tr -cd 0-9)
LINT_CPPFLAGS += $(STANDIN_CPPFLAGS)

# Like NVIDIA's libraries, these have no debug information, and each public function has a frame.
# Without a PLT, the resolvers in driver/launch.c can call libc during relocation.
STANDIN_COMPILE = $(COMPILE) $(STANDIN_CPPFLAGS) -isystem $(CUDA_INCLUDE) -g0 -O1 \
	-fno-optimize-sibling-calls -fno-semantic-interposition -fno-exceptions -fno-plt
STANDIN_LINK = $(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-Bsymbolic,-z,now,-soname,$(@F)
standin_objects = $(patsubst %.c,$(STANDIN)/obj/$(2)/%.o,$(wildcard tests/standin/$(1)/*.c) src/support/map.c)

$(STANDIN)/obj/shared/%.o: %.c
	@mkdir -p $(@D)
	$(STANDIN_COMPILE) -fvisibility=default -c $< -o $@

$(STANDIN)/obj/static/%.o: %.c
	@mkdir -p $(@D)
	$(STANDIN_COMPILE) -c $< -o $@

$(STANDIN)/libcuda.so.1: $(call standin_objects,driver,shared) tests/standin/driver/exports.map
	$(STANDIN_LINK) -Wl,-z,nodelete,--version-script=$(filter %.map,$^) $(filter %.o,$^) -o $@
	ln -sf $(@F) $(@D)/libcuda.so

$(STANDIN)/libcudart.so.13: $(call standin_objects,runtime,shared) tests/standin/runtime/exports.map
	$(STANDIN_LINK) -Wl,--version-script=$(filter %.map,$^) $(filter %.o,$^) -ldl \
		-Wl,--disable-new-dtags,-rpath,'$$ORIGIN' -o $@
	ln -sf $(@F) $(@D)/libcudart.so

# One object, whose private functions are local and named as those of the real archive are.
$(STANDIN)/libcudart_static.a: $(call standin_objects,runtime,static)
	$(CC) -r -nostdlib $^ -o $(@:.a=.o)
	nm --defined-only $(@:.a=.o) | awk '$$2 ~ /[Tt]/ && $$3 !~ /^(__)?cuda/ && !seen[$$3]++ \
		{ printf "%s libcudart_static_%040x\n", $$3, NR }' >$(@:.a=.names)
	$(OBJCOPY) --redefine-syms=$(@:.a=.names) --wildcard -G 'cuda*' -G '__cuda*' $(@:.a=.o)
	@rm -f $@
	$(AR) rcs $@ $(@:.a=.o)

.PHONY: standin
standin: $(STANDIN_LIBRARIES)

# DT_RPATH wins over LD_LIBRARY_PATH, so a program built for the stand-in never meets a real driver.
CUDA_LINK_standin = -L$(STANDIN) -Wl,--disable-new-dtags,-rpath,$(abspath $(STANDIN))
CUDA_LINK_gpu = -L$(CUDA_LIB) -L$(CUDA_LIB)/stubs -Wl,-rpath,$(abspath $(CUDA_LIB))
CUDA_LINK_static := -lcudart_static -lrt
CUDA_LINK_shared := -lcudart

cuda_object = $(patsubst %,$(BUILD)/cuda/obj/$(1)/%.o,$(notdir $(2)))

# $(call cuda_outputs,NAMES[,RUNTIMES]): the builds that can run on this machine.
cuda_outputs = $(foreach device,$(CUDA_DEVICES),$(foreach runtime,$(or $(2),static shared),\
	$(addprefix $(BUILD)/cuda/$(device)-$(runtime)/,$(1))))

# NAME, SOURCE, FLAGS. The stand-in reads kernels' parameters from the uncompressed PTX.
define cuda_compile
$(call cuda_object,$(1),$(2)): $(2)
	@mkdir -p $$(@D)
	$(if $(filter %.cu,$(2)),$$(NVCC) -arch=$$(CUDA_ARCH) --no-compress -g -I. -Iinclude \
		-Xcompiler -fPIC -MMD -MP,$$(CC) -std=gnu11 -D_GNU_SOURCE -g -fPIC -I. -Iinclude \
		-isystem $$(CUDA_INCLUDE) $$(WARNINGS) -MMD -MP) $(3) -c $$< -o $$@

endef

# NAME, SOURCES, LINK_FLAGS, LIBS, DEVICE, RUNTIME
define cuda_link
$(BUILD)/cuda/$(5)-$(6)/$(1): $(call cuda_object,$(1),$(2)) \
		$(addprefix $(BUILD)/cuda/$(5)-$(6)/,$(4)) $(if $(filter standin,$(5)),$(STANDIN_LIBRARIES))
	@mkdir -p $$(@D)
	$(if $(filter %.cu,$(2)),$$(CXX),$$(CC)) $$(filter -fsanitize%,$$(CFLAGS)) $$(LDFLAGS) \
		$(if $(filter %.so,$(1)),-shared -Xlinker -soname=$$(@F)) $$(filter %.o %.so,$$^) \
		$(foreach lib,$(4),-Xlinker -rpath=$(abspath $(dir $(BUILD)/cuda/$(5)-$(6)/$(lib)))) \
		$$(CUDA_LINK_$(5)) $(3) $$(CUDA_LINK_$(6)) -ldl -pthread -o $$@

endef

# $(eval $(call cuda_program,NAME,SOURCES[,COMPILE_FLAGS[,LINK_FLAGS[,LIBS]]]))
define cuda_program
$(foreach source,$(2),$(call cuda_compile,$(1),$(source),$(3)))
$(foreach device,standin gpu,$(foreach runtime,static shared,\
$(call cuda_link,$(1),$(2),$(4),$(5),$(device),$(runtime))))
endef

$(eval $(call cuda_program,behaviour,tests/standin/behaviour.cu,,-lcuda))
standin_NEEDS = $(call cuda_outputs,behaviour $(addprefix cases/,vector_load_on_unaligned_view \
	ptds_app_passes_zero_to_legacy_lib scratch_shared_between_instances))
test-build: $(standin_NEEDS)
