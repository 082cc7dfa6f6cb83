# The streamsan command, and the files that are installed beside it.
CLI_OBJECTS := $(call objects,$(filter-out src/cli/main.c src/cli/tools/%, \
    $(wildcard src/cli/*.c src/cli/*/*.c)))
ASAN_HELPER := $(BUILD)/lib/libstreamsan_asan.so
MANUAL_TOOL := $(BUILD)/obj/src/cli/tools/manual
MAN_PAGES := $(BUILD)/share/man/man1/streamsan.1 $(BUILD)/share/man/man1/streamsan-ctest.1
CMAKE_PACKAGE := $(addprefix $(BUILD)/lib/cmake/streamsan/streamsan-, \
    config.cmake config-version.cmake wrap-tests.cmake)

# Static where it can be, since GPU machines often lack Jansson.
JANSSON_ARCHIVE = $(firstword $(wildcard \
    $(patsubst -L%,%/libjansson.a,$(filter -L%,$(DEPS_LDFLAGS))) \
    $(filter /%,$(shell $(CC) -print-file-name=libjansson.a))))
JANSSON_LIBS ?= $(or $(JANSSON_ARCHIVE),-ljansson)
CC_FOR_BUILD ?= $(if $(shell command -v cc),cc,$(CC))

all: $(COMMAND) $(ASAN_HELPER) $(MAN_PAGES) $(CMAKE_PACKAGE) $(BUILD)/bin/streamsan-ctest \
    $(BUILD)/lib/pkgconfig/streamsan.pc $(BUILD)/include/streamsan.h

$(COMMAND): $(call objects,src/cli/main.c) $(CLI_OBJECTS) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(DEPS_LDFLAGS) -pthread -o $@ $^ $(JANSSON_LIBS) -ldl

$(ASAN_HELPER): src/cli/tools/asan_helper.c
	@mkdir -p $(@D)
	$(CC) -I. -O2 -fPIC -shared -nostdlib $(WARNINGS) -o $@ $<

$(MANUAL_TOOL): src/cli/tools/manual.c src/cli/usage.c src/options/table.c src/options/value.c \
    src/support/suggest.c src/support/text.c $(wildcard src/options/*.h) src/options/options.def \
    src/finding/kinds.def Makefile
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -std=gnu11 -I. -DSTREAMSAN_VERSION='"$(VERSION)"' -o $@ $(filter %.c,$^)

$(MAN_PAGES): $(MANUAL_TOOL)
	@mkdir -p $(@D)
	$(MANUAL_TOOL) > $@

$(BUILD)/bin/streamsan-ctest: src/cli/ctest/streamsan-ctest.sh
	install -D -m 755 $< $@

$(BUILD)/include/streamsan.h: include/streamsan.h
	install -D -m 644 $< $@

$(BUILD)/lib/cmake/streamsan/%.cmake: src/cli/package/%.cmake
	install -D -m 644 $< $@

$(BUILD)/lib/cmake/streamsan/streamsan-config-version.cmake: \
    src/cli/package/streamsan-config-version.cmake.in
$(BUILD)/lib/pkgconfig/streamsan.pc: src/cli/package/streamsan.pc.in
$(BUILD)/lib/cmake/streamsan/streamsan-config-version.cmake $(BUILD)/lib/pkgconfig/streamsan.pc: \
    Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $(filter %.in,$^) > $@
