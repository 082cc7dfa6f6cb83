# The unit tests, threaded ones among them, under the compiler's sanitizers.
.PHONY: test-asan test-tsan

SANITIZE_asan := -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE_tsan := -fsanitize=thread

test-asan test-tsan: test-%:
	+@$(MAKE) --no-print-directory test BUILD=$(BUILD)/$* ONLY='$(or $(ONLY),$(UNIT_TESTS))' \
	    CFLAGS='-O1 -g -fno-omit-frame-pointer $(SANITIZE_$*)'

# One test takes a backtrace inside a signal handler on purpose.
test-tsan: export TSAN_OPTIONS := report_signal_unsafe=0
