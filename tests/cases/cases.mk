# Each case is built with the flags of its "nvcc:" header. Scenarios also call the driver.
CASE_PROGRAMS := $(basename $(notdir $(wildcard tests/cases/*.cu)))
case_text = $(file <tests/cases/$(1).cu)
case_flags = $(if $(findstring // nvcc: -,$(case_text)),$(shell sed -n 's|^// nvcc:||p' tests/cases/$(1).cu))
case_links = $(if $(findstring scenario.h,$(case_text)),-lcuda)
CASE_VENDOR := cases/libcublas-mock.so
case_libraries = $(if $(findstring vendor.h,$(case_text)),$(CASE_VENDOR))
$(eval $(call cuda_program,$(CASE_VENDOR),tests/cases/library/vendor.cu))
$(foreach name,$(CASE_PROGRAMS),$(eval $(call cuda_program,cases/$(name),tests/cases/$(name).cu,$\
	$(call case_flags,$(name)),$(call case_links,$(name)),$(call case_libraries,$(name)))))

cases_NEEDS = $(call cuda_outputs,$(addprefix cases/,$(CASE_PROGRAMS)))
$(BUILD)/tests/cases_test: $(call objects,tests/cases/header.c tests/cases/trial.c)

.PHONY: cases
cases: $(cases_NEEDS)
test-build: cases
