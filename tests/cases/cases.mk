# Each case is built with the flags of its "nvcc:" header.
CASES := $(basename $(notdir $(wildcard tests/cases/*.cu)))
case_flags = $(shell sed -n 's|^// nvcc:||p' tests/cases/$(1).cu)
$(foreach name,$(CASES),$(eval $(call cuda_program,cases/$(name),tests/cases/$(name).cu,$(call case_flags,$(name)))))

.PHONY: cases
cases: $(call cuda_outputs,$(addprefix cases/,$(CASES)))
test-build: cases
