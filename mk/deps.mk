# Plain `make` only says what is missing. `make deps`, test, demo, bench, fuzz and dist also get it, and
# then build in a second make, which sees the new tools. mk/deps.txt lists what each needs.
.PHONY: deps test-deps lint-deps demo bench

DEPS_SCRIPT = DEPS='$(DEPS)' CC='$(CC)' CXX='$(CXX)' CPPFLAGS='$(CPPFLAGS)' LDFLAGS='$(LDFLAGS)' \
    NVCC='$(NVCC)' CUDA_INCLUDE='$(CUDA_INCLUDE)' CUDA_LIB='$(CUDA_LIB)' \
    LIBRARIES='$(or $(DEPS_LIBRARIES),$(DEPS)/libraries)' SANITIZER_HOME='$(SANITIZER_HOME)' mk/deps.sh
SUBMAKE = $(MAKE) --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(or $(JOBS),$(shell nproc)))

deps:
	@$(DEPS_SCRIPT) get $(or $(GOAL),make)

# EXTRAS=no leaves out what only some tests need; those tests are then skipped.
test-deps:
	@$(DEPS_SCRIPT) get test
	@$(if $(ONLY)$(filter no,$(EXTRAS)),,$(DEPS_SCRIPT) get extras)

lint-deps:
	@$(DEPS_SCRIPT) get lint

demo bench:
	@$(DEPS_SCRIPT) get test
	+@$(SUBMAKE) $@-run

DEPS_CHECKED := $(BUILD)/obj/deps.checked
$(call objects,$(CORE_SOURCES)) $(CLI_OBJECTS) $(LIBRARY_OBJECTS): | $(DEPS_CHECKED)

$(DEPS_CHECKED):
	@$(DEPS_SCRIPT) check make
	@mkdir -p $(@D) && touch $@

BUNDLE := $(if $(DEPS_LIBRARIES),$(BUILD)/lib/streamsan/libdw.so.1)
all: $(BUNDLE)

$(BUILD)/lib/streamsan/libdw.so.1: mk/bundle.sh
	mk/bundle.sh $(DEPS_LIBRARIES) $(BUILD)

$(call test_programs,$(UNIT_TESTS) $(E2E_TESTS)): | $(BUNDLE)
