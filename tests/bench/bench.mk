# `make bench BENCH_ARGS=--help` lists the options and rows.
.PHONY: bench-run

BENCH := $(BUILD)/bench/bench
BENCH_SOURCES := $(filter-out %/callback_checker.c,$(wildcard tests/bench/*.c))

$(BENCH): $(call objects,$(BENCH_SOURCES)) $(BUILD)/obj/tests/libsupport.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -ldl -lm

$(eval $(call cuda_program,bench/loops,$(wildcard tests/bench/*.cu),-O2))
BENCH_NEEDS := $(BENCH) $(call cuda_outputs,bench/loops)

# The header of call parameters must be the toolkit's own: a newer one needs newer types.
RUNTIME_PARAMETERS := $(wildcard $(addsuffix /generated_cuda_runtime_api_meta.h,\
    $(CUDA_INCLUDE) $(CUDA_HOME)/compute-sanitizer/include))
ifneq ($(and $(RUNTIME_PARAMETERS),$(wildcard $(SANITIZER_HOME)/include/sanitizer.h)),)
BENCH_NEEDS += $(BUILD)/bench/callback_checker.so
LINT_CPPFLAGS += -isystem $(SANITIZER_HOME)/include
else
LINT_UNBUILDABLE += tests/bench/callback_checker.c
endif

$(BUILD)/bench/callback_checker.so: tests/bench/callback_checker.c
	@mkdir -p $(@D)
	$(COMPILE) -isystem $(CUDA_INCLUDE) -isystem $(SANITIZER_HOME)/include -shared $< -o $@ \
	    -L$(SANITIZER_HOME) -Wl,-rpath,$(SANITIZER_HOME) -lsanitizer-public

bench_NEEDS := $(BENCH_NEEDS)
test-build: $(BENCH_NEEDS)

bench-run: all $(BENCH_NEEDS) $(if $(HAVE_GPU),$(filter $(BUILD)/cuda/gpu-static/kernels/legacy/%,$(suite_NEEDS)))
	@$(BENCH) $(BENCH_ARGS)
