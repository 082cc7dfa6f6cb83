# The tests of the call table and of forwarding.
ECHO := $(BUILD)/echo
ECHO_LIBRARIES := $(ECHO)/libcuda.so.1 $(ECHO)/libcudart.so.13 $(ECHO)/libcudart.so.12
ECHO_SOURCES := tests/standin/echo/echo.h $(wildcard interpose/*/*.def) interpose/table/table.h

$(ECHO)/libcuda.so.1: tests/standin/echo/echo.c $(ECHO_SOURCES)
	@mkdir -p $(@D)
	$(COMPILE) -O0 -DECHO_DRIVER -shared -Wl,-Bsymbolic,-soname,$(@F) $< -o $@

# --default-symver gives each symbol the library's name as its version, as NVIDIA does.
$(ECHO)/libcudart.so.12 $(ECHO)/libcudart.so.13: $(ECHO)/libcudart.so.%: \
    tests/standin/echo/echo.c $(ECHO_SOURCES)
	@mkdir -p $(@D)
	$(COMPILE) -O0 -DECHO_RUNTIME_$* -shared -Wl,--default-symver,-soname,$(@F) $< -o $@

$(ECHO)/every_row: tests/programs/interception/every_row.c $(ECHO_SOURCES) $(ECHO_LIBRARIES)
	$(COMPILE) -O0 $< -Wl,--no-as-needed $(ECHO_LIBRARIES) -rdynamic \
	    -Wl,--disable-new-dtags,-rpath,'$$ORIGIN' -ldl -o $@

forwarding_NEEDS := $(ECHO)/every_row
table_NEEDS := $(LIBRARY)
test-build: $(forwarding_NEEDS)

TOOLKIT_DEFINES = -DCUDA_INCLUDE='"$(CUDA_INCLUDE)"' -DCUDA_LIB='"$(CUDA_LIB)"' \
    -DNEWEST_CUDA='"$(DEPS)/newest-cuda"'
LINT_CPPFLAGS += $(TOOLKIT_DEFINES)
$(BUILD)/obj/tests/e2e/table_test.o: OWN_CPPFLAGS += $(TOOLKIT_DEFINES)
$(BUILD)/obj/tests/unit/abi_test.o: OWN_CPPFLAGS += -isystem $(CUDA_INCLUDE)

INTERCEPTION := tests/programs/interception
$(eval $(call cuda_program,interception/liblegacy.so,$(INTERCEPTION)/legacy_library.c))
$(eval $(call cuda_program,interception/legacy,$(INTERCEPTION)/streams.cu,,,interception/liblegacy.so))
$(eval $(call cuda_program,interception/per-thread,$(INTERCEPTION)/streams.cu,\
    --default-stream per-thread,,interception/liblegacy.so))
$(eval $(call cuda_program,interception/future_call,$(INTERCEPTION)/future_call.c,,-lcuda))
$(eval $(call cuda_program,interception/newer_calls,$(INTERCEPTION)/newer_calls.c,,-lcuda))
$(eval $(call cuda_program,interception/libnewer.so,$(INTERCEPTION)/newer_library.c,,-lcuda -z relro -z now))
$(eval $(call cuda_program,interception/who_called,$(INTERCEPTION)/who_called.c,,-lcuda))
$(eval $(call cuda_program,interception/no_driver,$(INTERCEPTION)/no_driver.c))

SMALL := $(BUILD)/small-driver
$(SMALL)/one_call: $(INTERCEPTION)/one_call.c $(INTERCEPTION)/small_driver.c
	@mkdir -p $(@D)
	$(COMPILE) -O0 -shared -Wl,-Bsymbolic,-soname,libcuda.so.1 $(INTERCEPTION)/small_driver.c \
	    -o $(@D)/libcuda.so.1
	$(COMPILE) $< $(@D)/libcuda.so.1 -Wl,--disable-new-dtags,-rpath,'$$ORIGIN' -o $@

wrong_stream_NEEDS := $(call cuda_outputs,interception/legacy) \
    $(call cuda_outputs,interception/per-thread) $(BUILD)/cuda/gpu-shared/interception/no_driver
preload_NEEDS := $(foreach name,legacy future_call,$(BUILD)/cuda/standin-static/interception/$(name)) \
    $(SMALL)/one_call
newer_cuda_NEEDS := $(addprefix $(BUILD)/cuda/standin-static/interception/,newer_calls libnewer.so who_called)
test-build: $(wrong_stream_NEEDS) $(preload_NEEDS) $(newer_cuda_NEEDS)
