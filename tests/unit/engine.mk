# The engine's tests run it between a fake driver and a fake report.
$(patsubst tests/unit/engine/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/engine/*_test.c)): \
	$(call objects,$(filter-out %_test.c,$(wildcard tests/unit/engine/*.c)))

$(BUILD)/tests/engine_limits_test: TEST_LDLIBS += \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=lasting_allocate
