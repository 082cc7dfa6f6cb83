# Each case is built with the flags of its "nvcc:" header. Scenarios also call the driver.
CASE_SOURCES := $(wildcard tests/cases/*.cu tests/cases/programs/*.cu)
case_name = cases/$(basename $(notdir $(1)))
case_has = $(findstring $(2),$(file <$(1)))
case_field = $(if $(call case_has,$(1),// $(2): ),$(shell sed -n 's|^// $(2): ||p' $(1)))
case_links = $(if $(call case_has,$(1),scenario.h),-lcuda) $(addprefix -l,$(call case_field,$(1),needs))
CASE_VENDOR := cases/libcublas-mock.so
case_libraries = $(if $(call case_has,$(1),vendor.h),$(CASE_VENDOR))
$(eval $(call cuda_program,$(CASE_VENDOR),tests/cases/library/vendor.cu))
$(foreach source,$(CASE_SOURCES),$(eval $(call cuda_program,$(call case_name,$(source)),$(source),$\
	$(call case_field,$(source),nvcc),$(call case_links,$(source)),$(call case_libraries,$(source)))))

# A case that needs one of NVIDIA's libraries is built only where it can run.
case_can_run = $(and $(HAVE_GPU),$(wildcard $(CUDA_INCLUDE)/$(call case_field,$(1),needs).h))
case_outputs = $(if $(call case_has,$(1),// needs: ),$\
	$(if $(call case_can_run,$(1)),$(BUILD)/cuda/gpu-static/$(call case_name,$(1))),$\
	$(call cuda_outputs,$(call case_name,$(1))))
cases_NEEDS = $(foreach source,$(CASE_SOURCES),$(call case_outputs,$(source)))
$(BUILD)/tests/cases_test: $(call objects,tests/cases/header.c tests/cases/trial.c)

.PHONY: cases
cases: $(cases_NEEDS)
test-build: cases
