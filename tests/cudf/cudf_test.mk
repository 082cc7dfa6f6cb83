# A program that uses the cuDF drop-ins. Its stripped copy hides the static runtime's names, as the
# libcudf wheels do.
$(eval $(call cuda_program,cudf/user,tests/cudf/user.cu,,-lcuda))

$(BUILD)/cuda/%/cudf/user-stripped: $(BUILD)/cuda/%/cudf/user
	$(STRIP) $< -o $@

$(BUILD)/tests/cudf/relay.so: tests/cudf/relay.cpp tests/cudf/relay.h
	@mkdir -p $(@D)
	$(CXX) -isystem $(CUDA_INCLUDE) -O0 -fPIC -shared -o $@ $< -ldl

cudf_NEEDS := $(BUILD)/tests/cudf/relay.so \
    $(call cuda_outputs,cudf/user) $(call cuda_outputs,cudf/user-stripped,static)
test-build: $(cudf_NEEDS)

$(BUILD)/obj/tests/e2e/cudf_test.o: OWN_CPPFLAGS += -DCUDA_INCLUDE='"$(CUDA_INCLUDE)"'
LINT_CPPFLAGS += -DCUDA_INCLUDE='"$(CUDA_INCLUDE)"'
