# `make lint` checks every file; `make lint FILES="src/cli a.c"` only those files and folders.
# `make lint-deps` gets the linters' pinned versions.
.PHONY: lint format

# Other .mk files add flags to LINT_CPPFLAGS, and files whose headers are missing to LINT_UNBUILDABLE.
LINT_FLAGS = $(OWN_CPPFLAGS) $(CPPFLAGS) -isystem $(CUDA_INCLUDE) $(LINT_CPPFLAGS)

lint format: export PATH := $(DEPS)/lint/bin:$(DEPS)/node/bin:$(DEPS)/python/bin:$(PATH)
# conda-forge's tsc finds its files through this.
lint: export CONDA_PREFIX := $(DEPS)/node
lint: export MYPY_CACHE_DIR := $(BUILD)/mypy

lint:
	@CC='$(CC)' UNBUILDABLE='$(strip $(LINT_UNBUILDABLE))' mk/lint.sh $(FILES) -- $(LINT_FLAGS)

format:
	@mk/lint.sh --format $(FILES)
