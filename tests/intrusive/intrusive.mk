# Programs for the tests of --shake, --blame, --exact and --thorough. Most show nothing without a GPU.
INTRUSIVE_TESTS := tests/intrusive
on_gpu = $(if $(HAVE_GPU),$(addprefix $(BUILD)/cuda/gpu-static/,$(1)))

$(foreach name,hidden_races latent_races late_races faults,\
    $(eval $(call cuda_program,intrusive/$(name),$(INTRUSIVE_TESTS)/$(name).cu)))
$(eval $(call cuda_program,intrusive/harmless,$(INTRUSIVE_TESTS)/harmless.cu,,-lcuda))
$(eval $(call cuda_program,intrusive/tensor_races,$(INTRUSIVE_TESTS)/tensor_races.cu,-arch=sm_90,-lcuda))
$(eval $(call cuda_program,intrusive/unpatched_races,$(INTRUSIVE_TESTS)/unpatched_races.cu,-G))
$(eval $(call cuda_program,intrusive/oracle,$(INTRUSIVE_TESTS)/oracle.c \
    $(INTRUSIVE_TESTS)/oracle_kernel.cu interpose/intrusive/shared_memory.c,\
    -DSTREAMSAN_VERSION='"$(VERSION)"' -DSANITIZER_FALLBACK='"$(abspath $(SANITIZER_HOME))"'))

NO_BACKLOG := $(BUILD)/cuda/obj/intrusive/no_backlog.cu
$(eval $(call cuda_program,intrusive/pinned_result_without_backlog,$(NO_BACKLOG),-Itests/cases))
$(NO_BACKLOG): tests/cases/programs/pinned_result_read_too_soon.cu
	@mkdir -p $(@D)
	sed '/backlog<<</d' $< >$@

CUBINS := $(patsubst %,$(BUILD)/cuda/intrusive/%.cubin,sm_75 sm_80 sm_90 parent linked_flag \
    $(if $(wildcard $(NVCC)),$(filter sm_100,$(shell $(NVCC) --list-gpu-code))))
CUBIN_FLAGS_parent := -arch=sm_80 -rdc=true -DWITH_PARENT
CUBIN_FLAGS_linked_flag := -arch=sm_80 -rdc=true -DWITH_LINKED_FLAG
$(BUILD)/cuda/intrusive/%.cubin: $(INTRUSIVE_TESTS)/instructions.cu
	@mkdir -p $(@D)
	$(NVCC) -cubin $(or $(CUBIN_FLAGS_$*),-arch=$*) $< -o $@

$(BUILD)/tests/exact_cubin_test: $(call objects,$(EXACT)/cubin.c $(EXACT)/tensor_copies.c)
$(BUILD)/tests/exact_recordings_test: $(call objects,$(EXACT)/recordings.c $(EXACT)/runs.c \
    $(EXACT)/node_names.c)
$(BUILD)/tests/exact_deferred_drains_test: $(call objects,$(EXACT)/deferred_drains.c)
ifdef EXACT_MODULE
$(BUILD)/tests/exact_patching_test: $(call objects,$(EXACT)/patching.c)
$(call objects,tests/unit/exact_patching_test.c): OWN_CPPFLAGS += $(SANITIZER_CPPFLAGS)
endif
$(BUILD)/tests/shake_plan_test: $(call objects,interpose/intrusive/shake/shake_plan.c)

exact_cubin_NEEDS = $(CUBINS)
exact_NEEDS = $(call cuda_outputs,cases/scratch_shared_between_instances,static) \
    $(call on_gpu,intrusive/hidden_races intrusive/oracle)
thorough_NEEDS = $(call cuda_outputs,cases/pinned_result_read_too_soon,static) \
    $(call on_gpu,$(addprefix intrusive/,late_races hidden_races harmless unpatched_races tensor_races))
blame_NEEDS = $(call cuda_outputs,intrusive/faults cases/vector_load_on_unaligned_view bench/loops,static)
shake_NEEDS = $(call cuda_outputs,intrusive/latent_races,static) \
    $(call on_gpu,intrusive/pinned_result_without_backlog)
intrusive_harmless_NEEDS = $(call cuda_outputs,intrusive/harmless,static)
test-build: $(thorough_NEEDS) $(exact_cubin_NEEDS) $(exact_NEEDS) $(blame_NEEDS) $(shake_NEEDS) \
    $(intrusive_harmless_NEEDS)
