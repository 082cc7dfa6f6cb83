# Each NAME_test.c in or below tests/unit and tests/e2e is one program, $(BUILD)/tests/NAME_test.
# So is each tests/python/NAME_test.py.
# Another .mk file can give it more objects as prerequisites, set TEST_LDLIBS for it, and list the
# programs that it runs in NAME_NEEDS, so that `make test ONLY=NAME` builds no more than those.
.PHONY: test test-build

test_sources = $(wildcard tests/$(1)/*_test.c tests/$(1)/*/*_test.c)
test_names = $(patsubst %_test.c,%,$(notdir $(call test_sources,$(1))))
test_programs = $(patsubst %,$(BUILD)/tests/%_test,$(1))
UNIT_TESTS := $(call test_names,unit)
E2E_TESTS := $(call test_names,e2e)
PYTHON_TESTS := $(patsubst tests/python/%_test.py,%,$(wildcard tests/python/*_test.py))
ALL_TESTS := $(PYTHON_TESTS) $(E2E_TESTS) $(UNIT_TESTS)
TEST_SUPPORT := $(BUILD)/obj/tests/libsupport.a

$(TEST_SUPPORT): $(call objects,$(wildcard tests/support/*.c))
	@rm -f $@
	$(AR) rcs $@ $^

$(foreach source,$(call test_sources,unit) $(call test_sources,e2e),\
    $(eval $(BUILD)/tests/$(basename $(notdir $(source))): $(call objects,$(source))))
$(call test_programs,$(UNIT_TESTS) $(E2E_TESTS)): $(TEST_SUPPORT) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(DEPS_LDFLAGS) -pthread -o $@ $(filter %.o,$^) \
	    $(filter-out $(CORE),$(filter %.a,$^)) $(CORE) $(TEST_LDLIBS) -ljansson -ldl -lm

test-build: all $(call test_programs,$(ALL_TESTS))

comma := ,
CHOSEN_TESTS := $(or $(patsubst %_test,%,$(subst $(comma), ,$(ONLY))),$(ALL_TESTS))
UNKNOWN_TESTS := $(filter-out $(ALL_TESTS),$(CHOSEN_TESTS))
needs_of = $(call test_programs,$(1)) \
    $(if $(filter-out $(UNIT_TESTS),$(1)),all $(or $($(1)_NEEDS),test-build),$($(1)_NEEDS))

test: test-deps
	$(if $(UNKNOWN_TESTS),$(error no test named $(UNKNOWN_TESTS); there are: $(ALL_TESTS)))
	+@$(SUBMAKE) $(if $(ONLY),$(foreach name,$(CHOSEN_TESTS),$(call needs_of,$(name))),test-build)
	@tests/support/run-tests.sh $(call test_programs,$(CHOSEN_TESTS))
