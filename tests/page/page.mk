$(eval $(call cuda_program,page/scenes,tests/page/scenes.cu))

timeline_NEEDS := $(call cuda_outputs,page/scenes,static)
page_NEEDS = $(timeline_NEEDS) $(CLI_SAMPLES)
test-build: $(timeline_NEEDS)
