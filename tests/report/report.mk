# Programs for the tests of backtraces and of output.
$(eval $(call cuda_program,report/frames,tests/report/frames.cu,-O0))
$(eval $(call cuda_program,report/frames-rebuilt,tests/report/frames.cu,-O2 -DMOVE_LINES --default-stream per-thread))
$(eval $(call cuda_program,report/frames-optimized,tests/report/frames.cu,-O2))
$(eval $(call cuda_program,report/conditions,tests/report/conditions.c,-O1))
$(eval $(call cuda_program,report/one.so,tests/report/plugin.c,-O1))
$(eval $(call cuda_program,report/two.so,tests/report/plugin.c,-O1 -DHIDDEN_NAME=hidden_two -DFRAME_SIZE=512))
$(eval $(call cuda_program,report/libcusolver.so,tests/report/vendor.c))
$(eval $(call cuda_program,report/late_loader.so,tests/report/late_loader.c))
$(eval $(call cuda_program,report/mistakes,tests/report/mistakes.cu,-O0))
$(eval $(call cuda_program,report/mistakes-moved,tests/report/mistakes.cu,-O0 -DMOVE_LINES))

mistakes_NEEDS = $(addprefix $(BUILD)/cuda/standin-static/report/,mistakes mistakes-moved)
output_NEEDS = $(addprefix $(BUILD)/cuda/standin-shared/report/,conditions one.so two.so late_loader.so)
backtraces_NEEDS = $(output_NEEDS) \
    $(call cuda_outputs,$(addprefix report/,frames frames-rebuilt frames-optimized one.so two.so)) \
    $(BUILD)/cuda/standin-shared/report/libcusolver.so

test-build: $(backtraces_NEEDS) $(mistakes_NEEDS)
