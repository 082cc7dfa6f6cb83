# The compiled workloads and the CUPTI subscriber. They are built only where there is a GPU.
WORKLOAD_FOLDER := $(BUILD)/cuda/gpu-static/workloads
CUPTI_COUNTS := $(BUILD)/workloads/cupti_counts.so

WORKLOAD_LIBRARIES := cublas cufft curand cusolver
INSTALLED_LIBRARIES := $(foreach name,$(WORKLOAD_LIBRARIES),\
    $(if $(wildcard $(CUDA_INCLUDE)/$(name)*.h),$(name)))
LINT_UNBUILDABLE += $(patsubst %,tests/workloads/compiled/%.c,\
    $(filter-out $(INSTALLED_LIBRARIES),$(WORKLOAD_LIBRARIES)))

$(foreach name,$(WORKLOAD_LIBRARIES),\
    $(eval $(call cuda_program,workloads/$(name),tests/workloads/compiled/$(name).c,,-l$(name))))
$(foreach name,thrust_cub pinned_flag,\
    $(eval $(call cuda_program,workloads/$(name),tests/workloads/compiled/$(name).cu)))
WORKLOAD_FILES := $(addprefix $(WORKLOAD_FOLDER)/,thrust_cub pinned_flag $(INSTALLED_LIBRARIES))

CUPTI_HEADER := $(firstword $(wildcard $(CUDA_INCLUDE)/cupti.h $(CUDA_HOME)/extras/CUPTI/include/cupti.h))
CUPTI_LIBRARY := $(firstword $(wildcard $(CUDA_LIB)/libcupti.so $(CUDA_HOME)/extras/CUPTI/lib64/libcupti.so))
ifneq ($(and $(CUPTI_HEADER),$(CUPTI_LIBRARY)),)
WORKLOAD_FILES += $(CUPTI_COUNTS)
LINT_CPPFLAGS += -isystem $(dir $(CUPTI_HEADER))
else
LINT_UNBUILDABLE += tests/workloads/cupti_counts.c
endif

$(CUPTI_COUNTS): tests/workloads/cupti_counts.c
	@mkdir -p $(@D)
	$(COMPILE) -isystem $(CUDA_INCLUDE) -isystem $(dir $(CUPTI_HEADER)) -shared $< -o $@ \
	    $(CUPTI_LIBRARY) -Wl,-rpath,$(abspath $(dir $(CUPTI_LIBRARY)))

$(BUILD)/tests/workloads_test: $(call objects,tests/workloads/batch.c tests/workloads/call_counts.c)
workloads_NEEDS := all $(if $(HAVE_GPU),$(WORKLOAD_FILES))
test-build: $(workloads_NEEDS)
