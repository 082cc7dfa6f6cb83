# Builds the checker. Each other part keeps its rules in a .mk file beside it.
VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean

# make V=1 shows the commands.
ifndef V
.SILENT:
endif

include mk/toolchain.mk

WARNINGS := -Wall -Wextra -Wconversion $(WERROR)
OWN_CPPFLAGS := -I. -Iinclude -D_GNU_SOURCE -DSTREAMSAN_VERSION='"$(VERSION)"' $(DEPS_CPPFLAGS)
OWN_CFLAGS := -std=gnu11 -fPIC -fno-plt -fvisibility=hidden -fexceptions -pthread $(WARNINGS)
COMPILE = $(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS) -MMD -MP

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

# Everything that knows no CUDA. An archive, so each user takes only what it calls.
CORE := $(BUILD)/obj/libcore.a
CORE_SOURCES := $(filter-out src/cli/%,$(wildcard src/*/*.c src/*/*/*.c))
LIBRARY := $(BUILD)/lib/libstreamsan.so
COMMAND := $(BUILD)/bin/streamsan

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo '  CC  $<'
	$(COMPILE) -c $< -o $@

$(CORE): $(call objects,$(CORE_SOURCES))
	@rm -f $@
	$(AR) rcs $@ $^

include $(wildcard interpose/*.mk interpose/*/*.mk interpose/*/*/*.mk src/*/*.mk)
include $(wildcard tests/standin/*.mk kernels/*.mk)
include $(filter-out tests/standin/% mk/toolchain.mk,$(wildcard tests/*.mk tests/*/*.mk mk/*.mk))

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
