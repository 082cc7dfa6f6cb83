$(eval $(call cuda_program,cli/legacy/sample,tests/cli/sample.cu))
$(eval $(call cuda_program,cli/per-thread/other-name,tests/cli/sample.cu,--default-stream per-thread))
CLI_SAMPLES := $(call cuda_outputs,cli/legacy/sample cli/per-thread/other-name,static)

launcher_NEEDS = $(CLI_SAMPLES)
result_files_NEEDS = $(CLI_SAMPLES)
merge_NEEDS = $(CLI_SAMPLES)
compare_NEEDS = $(CLI_SAMPLES)
ctest_NEEDS = $(CLI_SAMPLES)
test-build: $(CLI_SAMPLES)

$(BUILD)/tests/options_test: $(call objects,src/cli/usage.c)
$(BUILD)/tests/log_reader_test: $(CLI_OBJECTS)
