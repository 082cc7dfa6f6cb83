/* --guard: catches the CPU at its line, and harms no correct program. */
#include <signal.h>
#include <stdlib.h>

#include "src/support/common.h"
#include "tests/support/test.h"

#define GPU "gpu-static"
#define STANDIN "standin-static"
#define UNGUARDED "unguarded_buffers"

#ifdef __x86_64__
#define NEED_GUARDS(variant) SKIP_UNLESS(strcmp(variant, GPU) != 0 || have_gpu(), "no GPU")
#else
#define NEED_GUARDS(variant) SKIPm("guards need x86-64")
#endif

static bool have_protection_keys(void)
{
    return contains(read_file("/proc/cpuinfo"), " ospke");
}

#define NEED_KEYS_FOR(scenario)                                                                    \
    SKIP_UNLESS(have_protection_keys() ||                                                          \
                    !(contains(scenario, "managed") || contains(scenario, "kernel")),              \
                "the processor has no protection keys, which managed memory needs")

static const char *program(const char *variant, const char *name)
{
    return built(format("cuda/%s/guard/%s", variant, name));
}

static struct run guarded(const char *variant, const char *name, const char *scenario,
                          const char *which)
{
    return run_checked("--guard -- %s %s %s", program(variant, name), scenario, which);
}

static long line_with(const char *file, const char *text)
{
    return strtol(run("grep -nF \"%s\" tests/guard/%s", text, file).out, NULL, 10);
}

static enum greatest_test_res is_silent(struct run result)
{
    ASSERT_EQ_FMT(0, result.status, "%d");
    ASSERT_EQ_FMT(0, count_findings(&result, NULL, NULL), "%d");
    ASSERT_LACKS(result.err, "--guard is off");
    PASS();
}

/* The one finding leads with `function`. */
static enum greatest_test_res is_caught(struct run result, const char *kind, const char *severity,
                                        const char *function)
{
    const json_t *finding = find_finding(&result, kind, severity, NULL);
    ASSERT(finding);
    ASSERT_EQ_FMT(1, count_findings(&result, NULL, NULL), "%d");
    ASSERT(find_frame_in(operation_of(finding, 0), function));
    ASSERT_EQ_FMT(strcmp(severity, "error") == 0 ? 66 : 0, result.status, "%d");
    PASS();
}

static const struct touch_case {
    const char *scenario, *kind, *severity, *function;
} touch_cases[] = {
    {"pinned_download", "host-access", "error", "add_up"},
    {"managed_download", "host-access", "error", "add_up"},
    {"registered_download", "host-access", "error", "add_up"},
    {"registered_large_block", "host-access", "error", "add_up"},
    {"pinned_memset", "host-access", "error", "add_up"},
    {"graph_download", "host-access", "error", "add_up"},
    {"wrong_event", "host-access", "error", "add_up"},
    {"read_by_another_thread", "host-access", "error", "add_up"},
    {"read_by_host_function", "host-access", "error", "add_up"},
    {"strided_download", "host-access", "error", "add_up"},
    {"copied_with_its_neighbours", "host-access", "error", "copied_with_its_neighbours"},
    {"download_overwritten", "host-access", "error", "refill"},
    {"source_rewritten_alike", "host-buffer", "error", "refill"},
    {"source_changed", "host-buffer", "error", "refill"},
    {"registered_source_freed", "host-buffer", "error", "registered_source_freed"},
    {"source_goes_out_of_scope", "host-buffer", "error", "upload_from_the_stack"},
    {"one_word_once", "host-access", "warning", "read_word"},
    {"kernel_output", "host-access", "warning", "add_up"},
    {"kernel_output_from_the_middle", "host-access", "warning", "add_up"},
    {"kernel_input", "host-buffer", "warning", "refill"},
    {"kernel_input_in_halves", "host-buffer", "warning", "refill"},
    {"download_behind_host_function", "host-access", "warning", "add_up"},
    {"upload_behind_host_function", "host-buffer", "warning", "refill"},
    {"source_filled_while_held", "host-buffer", "error", "refill"},
    {"race_beside_unread_flag", "race", "error", "race_beside_unread_flag"},
};

TEST touch(const char *variant, const struct touch_case *each)
{
    NEED_GUARDS(variant);
    NEED_KEYS_FOR(each->scenario);
    CHECK_CALL(is_caught(guarded(variant, "touches", each->scenario, "bug"), each->kind,
                         each->severity, each->function));
    return is_silent(guarded(variant, "touches", each->scenario, "fix"));
}

TEST host_pool(void)
{
    return touch(GPU, &(struct touch_case){"host_pool_download", "host-access", "error", "add_up"});
}

TEST a_recording_makes_a_kernel_certain(const char *scenario, const char *kind)
{
    NEED_GUARDS(GPU);
    NEED_KEYS_FOR(scenario);
    SKIP_UNLESS(file_exists(built("lib/streamsan/libstreamsan-exact.so")), "no --exact module");
    const char *command = format("--guard --exact -- %s %s", program(GPU, "touches"), scenario);
    CHECK_CALL(is_caught(run_checked("%s bug", command), kind, "error", scenario));
    return is_silent(run_checked("%s fix", command));
}

TEST report_leads_with_the_line(const char *variant)
{
    NEED_GUARDS(variant);
    struct run result = guarded(variant, "touches", "pinned_download", "bug");
    const json_t *finding = find_finding(&result, "host-access", "error", NULL);
    const json_t *first = json_array_get(json_object_get(operation_of(finding, 0), "frames"), 0);
    ASSERT_EQ_FMT(line_with("pending.h", "the CPU's read"), number_of(first, "line"), "%ld");
    ASSERT_STR_EQ("cudaMemcpyAsync", string_of(operation_of(finding, 1), "api"));
    ASSERT_CONTAINS(string_of(finding, "hint"), "Synchronize stream 1");
    PASS();
}

TEST only_a_poll_raises_the_flag_doubt(const char *variant)
{
    NEED_GUARDS(variant);
    struct run result =
        run_checked("-- %s race_beside_unread_flag bug", program(variant, "touches"));
    ASSERT(find_finding(&result, "race", "warning", NULL));
    result = guarded(variant, "touches", "data_read_after_unchanged_flag", "bug");
    ASSERT(find_finding(&result, "host-access", "error", "add_up"));
    PASS();
}

static const struct harmless_case {
    const char *program, *scenario;
} harmless_cases[] = {
    {"bystanders", "neighbours"},
    {"bystanders", "neighbours_on_several_threads"},
    {"bystanders", "busy_neighbour"},
    {"bystanders", "string_before_a_download"},
    {"bystanders", "upload_beside_a_download"},
    {"bystanders", "registered_upload_beside_a_download"},
    {"bystanders", "host_to_host"},
    {"bystanders", "host_functions_fill_and_read"},
    {"bystanders", "polled_flag"},
    {"bystanders", "nvidia_library"},
    {"bystanders", "managed_page_in_demand"},
    {"bystanders", "semaphore_beside_a_download"},
    {"bystanders", "registered_among_other_data"},
    {"bystanders", "forked_child"},
    {"bystanders", "own_protection_is_kept"},
    {"bystanders", "freed_and_reset_under_work"},
    {"signals", "handler_set_before"},
    {"signals", "handler_set_after"},
    {"signals", "handler_on_small_stack"},
    {"signals", "own_trap_handler"},
    {"signals", "all_signals_blocked"},
    {"signals", "touch_in_another_handler"},
    {"signals", "touch_while_malloc_is_locked"},
    {"system_calls", "by_read"},
    {"system_calls", "by_pread"},
    {"system_calls", "by_readv"},
    {"system_calls", "by_fread"},
    {"system_calls", "by_getrandom"},
    {"system_calls", "by_write"},
    {"system_calls", "by_pwritev"},
    {"system_calls", "by_fwrite"},
    {"system_calls", "by_syscall"},
    {"system_calls", "by_dlsym"},
    {"system_calls", "by_socket"},
    {"system_calls", "by_short_read"},
    {"system_calls", "by_blocked_read"},
};

/* The fix runs unharmed, and the bug shows that guards were up all the while. */
TEST harmless(const char *variant, const struct harmless_case *each)
{
    NEED_GUARDS(variant);
    NEED_KEYS_FOR(each->scenario);
    struct run result = guarded(variant, each->program, each->scenario, "fix");
    ASSERT_STR_EQ("ok\n", result.out);
    CHECK_CALL(is_silent(result));
    result = guarded(variant, each->program, each->scenario, "bug");
    ASSERT_STR_EQ("ok\n", result.out);
    return is_caught(result, "host-access", "error", each->scenario);
}

/* A thread that comes late reads the flag only once, which gets a warning. */
TEST another_threads_poll_is_no_error(const char *variant)
{
    NEED_GUARDS(variant);
    struct run result = guarded(variant, "bystanders", "flag_polled_by_another_thread", "fix");
    ASSERT_STR_EQ("ok\n", result.out);
    ASSERT_EQ(0, result.status);
    PASS();
}

TEST a_page_that_loses_its_guard_is_counted(void)
{
    NEED_GUARDS(STANDIN);
    struct run result = guarded(STANDIN, "bystanders", "busy_neighbour", "fix");
    ASSERT_EQ(1, summary_value(&result, UNGUARDED));
    result = guarded(STANDIN, "bystanders", "neighbours", "fix");
    ASSERT_EQ(0, summary_value(&result, UNGUARDED));
    PASS();
}

static const char *const crashes[] = {
    "crash",          "crash_within_a_step", "crash_while_blocked", "crash_in_the_handler",
    "crash_reporter", "stack_overflow",      "killed_by_segv",
};

TEST crashes_as_it_would_have(const char *variant, const char *scenario)
{
    NEED_GUARDS(variant);
    const char *command = format("%s %s fix", program(variant, "signals"), scenario);
    struct run bare = run("ulimit -c 0; %s", command);
    struct run result = run_checked_with("ulimit -c 0;", "--guard -- %s", command);
    ASSERT(bare.status == 128 + SIGSEGV || bare.status == 7);
    ASSERT_EQ_FMT(bare.status, result.status, "%d");
    ASSERT_STR_EQ(bare.out, result.out);
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    PASS();
}

static enum greatest_test_res says_once(struct run result, const char *cause)
{
    ASSERT_EQ_FMT(1, occurrences(result.err, "--guard is off"), "%d");
    ASSERT_CONTAINS(result.err, cause);
    ASSERT(summary_value(&result, UNGUARDED) > 0);
    PASS();
}

/* `wrapper` comes between the launcher and the program. The checksum still finds the change. */
static enum greatest_test_res falls_back(const char *wrapper, const char *cause)
{
    struct run result =
        run_checked("--guard -- %s %s source_changed bug", wrapper, program(STANDIN, "touches"));
    ASSERT(find_finding(&result, "host-buffer", "error", "upload"));
    return says_once(result, cause);
}

TEST off_under_address_sanitizer(void)
{
    NEED_GUARDS(STANDIN);
    const char *runtime = run("cc -print-file-name=libasan.so | tr -d '\\n'").out;
    SKIP_UNLESS(runtime[0] == '/', "the compiler has no AddressSanitizer");
    return falls_back(format("env ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD=%s:%s", runtime, CHECKER),
                      "sanitizer");
}

TEST off_behind_an_early_thread(void)
{
    NEED_GUARDS(STANDIN);
    return falls_back(format("env LD_PRELOAD=%s:%s", CHECKER, built("guard/early_thread.so")),
                      "blocks SIGSEGV");
}

TEST off_under_a_debugger(void)
{
    NEED_GUARDS(STANDIN);
    NEED_PROGRAM("gdb");
    return falls_back("gdb -q -batch -ex run --args", "debugger");
}

TEST off_under_compute_sanitizer(void)
{
    NEED_GUARDS(GPU);
    NEED_PROGRAM("compute-sanitizer");
    struct run result =
        run_checked("--guard -- compute-sanitizer %s source_changed bug", program(GPU, "touches"));
    ASSERT(find_finding(&result, "host-buffer", "error", "upload"));
    return says_once(result, "compute-sanitizer");
}

TEST off_at_too_many_mappings(void)
{
    NEED_GUARDS(STANDIN);
    SKIP_UNLESS(strtol(read_file("/proc/sys/vm/max_map_count"), NULL, 10) < 1 << 21,
                "vm.max_map_count is too high to reach");
    struct run result = guarded(STANDIN, "bystanders", "too_many_mappings", "bug");
    ASSERT_STR_EQ("ok\n", result.out);
    ASSERT(find_finding(&result, "host-buffer", "error", "upload"));
    return says_once(result, "too many memory mappings");
}

TEST off_for_managed_memory_without_a_key(void)
{
    NEED_GUARDS(STANDIN);
    struct run result = guarded(STANDIN, "bystanders", "no_protection_key", "bug");
    ASSERT(find_finding(&result, "host-access", "error", "add_up"));
    return says_once(result, "for managed memory");
}

TEST off_once_the_handler_is_replaced(void)
{
    NEED_GUARDS(STANDIN);
    struct run result = guarded(STANDIN, "signals", "handler_replaced_past_libc", "fix");
    ASSERT_EQ(0, result.status);
    return says_once(result, "replaced the handler");
}

TEST in_a_jvm(const char *variant)
{
    NEED_GUARDS(variant);
    SKIP_UNLESS(have_program("java") && file_exists(built("guard/GuardedJvm.class")),
                "no JDK is installed");
    const char *command = format("--guard -- java -Xbatch -Xcheck:jni -XX:-UsePerfData -cp %s "
                                 "GuardedJvm %s",
                                 built("guard"), program(variant, "libjni.so"));
    struct run result = run_checked("%s fix", command);
    ASSERT_STR_EQ("sum 49995\n", result.out);
    CHECK_CALL(is_silent(result));
    return is_caught(run_checked("%s bug", command), "host-access", "error", "readResult");
}

TEST in_python(const char *variant)
{
    NEED_GUARDS(variant);
    NEED_PROGRAM("python3");
    const char *command = format("--guard -- python3 tests/guard/guarded_python.py %s",
                                 program(variant, "libjni.so"));
    CHECK_CALL(is_silent(run_checked("%s fix", command)));
    struct run result = run_checked("%s bug", command);
    CHECK_CALL(is_caught(result, "host-access", "error", "use_result"));
    const json_t *frame = find_frame(find_finding(&result, NULL, NULL, NULL), "use_result");
    ASSERT_EQ_FMT(line_with("guarded_python.py", "return sum"), number_of(frame, "line"), "%ld");
    result = run_checked_with("ulimit -c 0;", "%s crash", command);
    ASSERT_EQ_FMT(128 + SIGSEGV, result.status, "%d");
    ASSERT_EQ(1, occurrences(result.err, "Fatal Python error: Segmentation fault"));
    PASS();
}

#define RUN_AS(variant, name, ...)                                                                 \
    do {                                                                                           \
        greatest_set_test_suffix(format("%s_%s", name, variant));                                  \
        RUN_TESTp(__VA_ARGS__);                                                                    \
    } while (0)

static void run_on(const char *variant)
{
    for (size_t i = 0; i < COUNT_OF(touch_cases); i++)
        RUN_AS(variant, touch_cases[i].scenario, touch, variant, &touch_cases[i]);
    for (size_t i = 0; i < COUNT_OF(harmless_cases); i++)
        RUN_AS(variant, harmless_cases[i].scenario, harmless, variant, &harmless_cases[i]);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        RUN_AS(variant, crashes[i], crashes_as_it_would_have, variant, crashes[i]);
    RUN_AS(variant, "on", report_leads_with_the_line, variant);
    RUN_AS(variant, "on", only_a_poll_raises_the_flag_doubt, variant);
    RUN_AS(variant, "on", another_threads_poll_is_no_error, variant);
    RUN_AS(variant, "on", in_a_jvm, variant);
    RUN_AS(variant, "on", in_python, variant);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    run_on(STANDIN);
    run_on(GPU);
    RUN_TEST(host_pool);
    RUN_AS(GPU, "output", a_recording_makes_a_kernel_certain, "kernel_output", "host-access");
    RUN_AS(GPU, "middle", a_recording_makes_a_kernel_certain, "kernel_output_from_the_middle",
           "host-access");
    RUN_AS(GPU, "input", a_recording_makes_a_kernel_certain, "kernel_input_in_halves",
           "host-buffer");
    RUN_TEST(a_page_that_loses_its_guard_is_counted);
    RUN_TEST(off_under_address_sanitizer);
    RUN_TEST(off_behind_an_early_thread);
    RUN_TEST(off_under_a_debugger);
    RUN_TEST(off_under_compute_sanitizer);
    RUN_TEST(off_at_too_many_mappings);
    RUN_TEST(off_for_managed_memory_without_a_key);
    RUN_TEST(off_once_the_handler_is_replaced);
    GREATEST_MAIN_END();
}
