# `make fuzz` runs each tests/fuzz/NAME_fuzz.c (or ONLY=NAME) for FUZZ_SECONDS under libFuzzer.
# What it learns stays in $(BUILD)/fuzz/corpus, and a failing input lands in $(BUILD)/fuzz.
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 30
FUZZERS := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_CFLAGS := -O1 -g -w -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
.PHONY: fuzz $(FUZZERS:%=fuzz-%)

fuzz:
	@FUZZ_CC='$(FUZZ_CC)' $(DEPS_SCRIPT) get fuzz
	+@$(SUBMAKE) $(addprefix fuzz-,$(or $(ONLY),$(FUZZERS))) BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) \
	    CFLAGS='$(FUZZ_CFLAGS)'

$(BUILD)/tests/logs_fuzz: $(CLI_OBJECTS)

$(FUZZERS:%=$(BUILD)/tests/%_fuzz): $(BUILD)/tests/%: $(BUILD)/obj/tests/fuzz/%.o $(CORE) | $(BUNDLE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $(DEPS_LDFLAGS) -o $@ $(filter %.o,$^) $(CORE) \
	    -ljansson -ldl

$(FUZZERS:%=fuzz-%): fuzz-%: $(BUILD)/tests/%_fuzz
	@mkdir -p $(BUILD)/corpus/$*
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=4096 -artifact_prefix=$(BUILD)/$*- \
	    $(BUILD)/corpus/$* tests/fuzz/seeds/$* >$<.log 2>&1 || { tail -n 40 $<.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $<.log)"
