# The module behind --exact and --thorough. It is built only where nvcc and NVIDIA's Sanitizer API are.
EXACT := interpose/intrusive/exact/module
EXACT_OUT := $(BUILD)/obj/$(EXACT)
SANITIZER_CPPFLAGS = -isystem $(CUDA_INCLUDE) -isystem $(SANITIZER_HOME)/include
LINT_CPPFLAGS += -isystem $(SANITIZER_HOME)/include

# The last place where the checker looks for the API. A build for other machines sets it empty.
SANITIZER_FALLBACK ?= $(abspath $(SANITIZER_HOME))
$(call objects,interpose/intrusive/exact/sanitizer_api.c): \
    OWN_CPPFLAGS += -DSANITIZER_FALLBACK='"$(SANITIZER_FALLBACK)"'
LINT_CPPFLAGS += -DSANITIZER_FALLBACK='""'

EXACT_NEEDS := $(NVCC) $(SANITIZER_HOME)/include/sanitizer.h $(SANITIZER_HOME)/libsanitizer-public.so
ifeq ($(words $(wildcard $(EXACT_NEEDS))),3)
EXACT_MODULE := $(BUILD)/lib/streamsan/libstreamsan-exact.so
EXACT_OBJECTS := $(call objects,$(wildcard $(EXACT)/*.c))
EXACT_ARCHITECTURES ?= -arch=all-major

all: $(EXACT_MODULE)

$(EXACT_MODULE): $(EXACT_OBJECTS) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -o $@ $^ -L$(SANITIZER_HOME) -lsanitizer-public

$(EXACT_OBJECTS): OWN_CPPFLAGS += $(SANITIZER_CPPFLAGS)
$(EXACT_OUT)/images.o: $(EXACT_OUT)/patches.fatbin $(EXACT_OUT)/drain.fatbin
$(EXACT_OUT)/images.o: private OWN_CFLAGS += -Wa,-I,$(EXACT_OUT)

$(EXACT_OUT)/patches.fatbin: EXACT_NVCC_FLAGS := --keep-device-functions -Xptxas --compile-as-tools-patch
$(EXACT_OUT)/drain.fatbin: $(EXACT)/checksum.cuh
$(EXACT_OUT)/%.fatbin: $(EXACT)/%.cu $(EXACT)/layout.h $(EXACT)/gaps.def src/model/operation.h \
    src/model/kernel/tensor_map_layout.h
	@mkdir -p $(@D)
	$(NVCC) --fatbin $(EXACT_ARCHITECTURES) $(EXACT_NVCC_FLAGS) -Wno-deprecated-gpu-targets \
	    -I. -I$(SANITIZER_HOME)/include $< -o $@
endif
