# One library under one of PyTorch's names, and under another.
stack_NEEDS := $(addprefix $(BUILD)/looper/,libtorch_cpu.so extension.so)
test-build: $(stack_NEEDS)

$(stack_NEEDS): tests/unit/looper.c tests/unit/looper.h
	@mkdir -p $(@D)
	$(CC) -I. -fPIC -shared $(WARNINGS) $< -o $@
