# Programs for the tests of --guard. Guards need no device code, so the stand-in runs them too.
GUARD_TESTS := tests/guard
GUARD_PROGRAMS := touches bystanders system_calls signals
# Lazy binding would need more of a small signal stack than the guards do.
GUARD_LINK := -pthread -z now

$(foreach name,$(filter-out bystanders,$(GUARD_PROGRAMS)),\
    $(eval $(call cuda_program,guard/$(name),$(GUARD_TESTS)/$(name).cu,,$(GUARD_LINK))))
$(eval $(call cuda_program,guard/bystanders,$(GUARD_TESTS)/bystanders.cu,,-pthread,guard/libnccl.so))
$(eval $(call cuda_program,guard/libnccl.so,$(GUARD_TESTS)/nccl.cu))
$(eval $(call cuda_program,guard/libjni.so,$(GUARD_TESTS)/jni_library.cu))

$(BUILD)/guard/GuardedJvm.class: $(GUARD_TESTS)/GuardedJvm.java
	@mkdir -p $(@D)
	javac -d $(@D) $<

$(BUILD)/guard/early_thread.so: $(GUARD_TESTS)/early_thread.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(WARNINGS) -shared -fPIC -pthread $< -o $@

guard_NEEDS = $(call cuda_outputs,$(addprefix guard/,$(GUARD_PROGRAMS) libjni.so),static) \
    $(BUILD)/guard/early_thread.so $(if $(shell command -v javac),$(BUILD)/guard/GuardedJvm.class)
test-build: $(guard_NEEDS)
