$(eval $(call cuda_program,cli/legacy/sample,tests/cli/sample.cu))
$(eval $(call cuda_program,cli/per-thread/other-name,tests/cli/sample.cu,--default-stream per-thread))
CLI_SAMPLES := $(call cuda_outputs,cli/legacy/sample cli/per-thread/other-name,static)

# The case's own header asks for a per-thread build; this is the legacy one.
$(eval $(call cuda_program,cli/legacy/blocking_copy,tests/cases/programs/blocking_copy_needs_legacy_stream.cu))

$(eval $(call cuda_program,cli/header_pool,tests/cli/header_pool.cu))
$(eval $(call cuda_program,cli/libnvcomp.so,tests/report/vendor.c))

lost_verdict_NEEDS = $(CLI_SAMPLES) \
    $(addprefix $(BUILD)/cuda/,$(addsuffix /interception/no_driver,gpu-shared standin-static))
launcher_NEEDS = $(CLI_SAMPLES)
result_files_NEEDS = $(CLI_SAMPLES)
merge_NEEDS = $(CLI_SAMPLES)
compare_NEEDS = $(CLI_SAMPLES) $(call cuda_outputs,cli/header_pool cli/libnvcomp.so,static) \
    $(call cuda_outputs,cli/legacy/blocking_copy cases/blocking_copy_needs_legacy_stream,shared)
ctest_NEEDS = $(CLI_SAMPLES)
ctest_trees_NEEDS = $(CLI_SAMPLES)
test-build: $(compare_NEEDS) $(lost_verdict_NEEDS)

$(BUILD)/tests/options_test: $(call objects,src/cli/usage.c)
$(BUILD)/tests/log_reader_test: $(CLI_OBJECTS)
