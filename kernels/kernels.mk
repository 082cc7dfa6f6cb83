# The kernel suite, as $(BUILD)/cuda/DEVICE-RUNTIME/kernels/DEFAULT_STREAM/suite, and the demo.
.PHONY: suite demo-run
STRIP ?= strip

SUITE_STREAMS := legacy per-thread
SUITE_SOURCES := $(wildcard kernels/gpu/*.cu kernels/host/*.c)
SUITE_FLAGS_per-thread := -DCUDA_API_PER_THREAD_DEFAULT_STREAM
SUITE_FILES := $(foreach stream,$(SUITE_STREAMS),\
    $(addprefix kernels/$(stream)/,suite libcodec.so libcodec-stripped.so libcodec-foreign.so))

# DEFAULT_STREAM
define suite_build
$(call cuda_program,kernels/$(1)/suite,$(SUITE_SOURCES),$(SUITE_FLAGS_$(1)),-lm)
$(call cuda_program,kernels/$(1)/libcodec.so,kernels/codec/codec.cu,$(SUITE_FLAGS_$(1)) \
    -Xcompiler -fvisibility=hidden)

$(BUILD)/cuda/%/$(1)/libcodec-foreign.so: $(BUILD)/cuda/%/$(filter-out $(1),$(SUITE_STREAMS))/libcodec.so
	@mkdir -p $$(@D)
	cp $$< $$@
endef
$(foreach stream,$(SUITE_STREAMS),$(eval $(call suite_build,$(stream))))

$(BUILD)/cuda/%/libcodec-stripped.so: $(BUILD)/cuda/%/libcodec.so
	$(STRIP) $< -o $@

suite_NEEDS := $(call cuda_outputs,$(SUITE_FILES))
suite test-build: $(suite_NEEDS)

DEMO_DEVICE := $(lastword $(CUDA_DEVICES))
DEMO_FOLDER := $(BUILD)/cuda/$(DEMO_DEVICE)-static

demo-run:
	@echo "Building the checker and the kernel suite."
	+@$(MAKE) --no-print-directory --silent all $(addprefix $(DEMO_FOLDER)/,$(SUITE_FILES))
	@kernels/demo.sh $(COMMAND) $(DEMO_FOLDER)/kernels $(DEMO_DEVICE)
