/* Real frameworks and libraries on a GPU: the checker harms none, sees all their calls, and finds
 * the faults planted in them. All runs happen first, side by side; the tests then judge them.
 * WORKLOADS=GLOB chooses workloads by name. */
#include <fnmatch.h>

#include "src/support/common.h"
#include "tests/support/test.h"
#include "tests/workloads/batch.h"
#include "tests/workloads/call_counts.h"
#include "tests/workloads/cupti_counts.h"

#define TORCHRUN "-m torch.distributed.run --standalone --local-addr=127.0.0.1 --nproc-per-node=1"
#define ONLY_CREATED_STREAMS "--expect=non-default"

enum { MOST_RACES = 4, MOST_TOUCHES = 4, ERROR_EXIT_STATUS = 66 };

struct fault {
    const char *name, *kind;
    bool is_never_certain; /* it stays a warning when kernels are recorded */
    bool needs_recording;  /* the default checks leave it undecided */
};

struct workload {
    const char *name;
    const char *source;
    const char *module;         /* the Python module that it needs; NULL for a compiled program */
    const char *python_options; /* what goes before the script */
    bool has_wrong_stream;
    bool is_ordered_by_polling; /* each kind of flag may then give warnings of its own */
    struct fault races[MOST_RACES];
    struct fault touches[MOST_TOUCHES]; /* of the CPU's, which only --guard finds at their line */
};

/* The slowest come first. */
static const struct workload workloads[] = {
    {"torchrun", "torch_nccl.py", "torch", .python_options = TORCHRUN},
    {"torch_compile", "torch_compile.py", .module = "torch"},
    {"torch_fsdp", "torch_fsdp.py", .module = "torch"},
    {"torch_resnet", "torch_resnet.py", "torchvision",
     .races = {{"no-record-stream", .kind = "use-after-free"},
               {"no-wait-before-forward", "race", .needs_recording = true},
               {"no-wait-before-step", "race", .needs_recording = true},
               {"no-wait-before-average", "race", .needs_recording = true}}},
    {"torch_matmuls", "torch_matmuls.py", "torch",
     .races = {{"rows-overlap", "race", .needs_recording = true},
               {"input-overwritten", "race", .needs_recording = true}}},
    {"torch_recipes", "torch_recipes.py", .module = "torch"},
    {"torch_language_models", "torch_language_models.py", .module = "transformers"},
    {"torch_dropped_tensors", "torch_dropped_tensors.py", "torch",
     .races = {{"no-record-stream", .kind = "use-after-free"},
               {"no-reference", "use-after-free", .is_never_certain = true}}},
    {"cudf", "cudf_steps.py", .module = "pylibcudf"},
    {"rmm", "rmm_buffers.py", "rmm", .races = {{"no-wait-before-free", .kind = "use-after-free"}}},
    {"torch_unequal_models", "torch_unequal_models.py", .module = "torchvision"},
    {"torch_half_transformer", "torch_half_transformer.py", .module = "torch"},
    {"torch_graphs_share_pool", "torch_graphs_share_pool.py", .module = "torch"},
    {"torch_train", "torch_train.py", "torch", .has_wrong_stream = true},
    {"torch_nccl", "torch_nccl.py", "torch",
     .races = {{"no-wait", "race", .is_never_certain = true, .needs_recording = true}}},
    {"triton", "triton_kernels.py", "triton", .has_wrong_stream = true},
    {"jax_train", "jax_train.py", "jax", .has_wrong_stream = true},
    {"torch_graphs", "torch_graphs.py", .module = "torch"},
    {"torch_data_loader", "torch_data_loader.py", .module = "torch"},
    {"torch_shared_weights", "torch_shared_weights.py", .module = "torch"},
    {"torch_shared_inputs", "torch_shared_inputs.py", .module = "torch"},
    {"torch_two_models", "torch_two_models.py", .module = "torch"},
    {"torch_async_allocator", "torch_async_allocator.py", .module = "torch"},
    {"torch_offload", "torch_offload.py", .module = "torch"},
    {"torch_side_streams", "torch_side_streams.py", "torch",
     .races = {{"no-wait-stream", .kind = "race"}, {"no-record-stream", .kind = "use-after-free"}}},
    {"torch_pinned_memory", "torch_pinned_memory.py", "torch",
     .touches = {{"early-numpy", .kind = "host-access"},
                 {"early-save", .kind = "host-access"},
                 {"early-readinto", .kind = "host-buffer"},
                 {"early-threads", .kind = "host-access"}}},
    {"jax_transfers", "jax_transfers.py", .module = "jax"},
    {"cupy", "cupy_streams.py", "cupy", .has_wrong_stream = true},
    {"cusolver", "cusolver.c", .has_wrong_stream = true},
    {"cublas", "cublas.c", .has_wrong_stream = true},
    {"cufft", "cufft.c", .has_wrong_stream = true},
    {"curand", "curand.c", .has_wrong_stream = true},
    {"thrust_cub", "thrust_cub.cu", .has_wrong_stream = true},
    {"pinned_flag", "pinned_flag.cu", .is_ordered_by_polling = true},
};

/* A workload's runs, each as its job's folder. */
struct trial {
    const struct workload *workload;
    const char *missing; /* why it cannot run here, or NULL */
    const char *bare, *checked, *exact, *thorough;
    const char *guarded, *touches[MOST_TOUCHES];
    const char *right_stream, *wrong_stream;
    const char *races[MOST_RACES], *thorough_races[MOST_RACES];
};

static const char *cupti_subscriber(void)
{
    return built("workloads/cupti_counts.so");
}

static bool have_exact(void)
{
    return file_exists(built("lib/streamsan/libstreamsan-exact.so"));
}

static bool is_pytorch(const struct workload *workload)
{
    return workload->module && contains(workload->module, "torch");
}

static const char *source_of(const struct workload *workload)
{
    return format("tests/workloads/%s/%s", workload->module ? "python" : "compiled",
                  workload->source);
}

static const char *compiled_program(const struct workload *workload)
{
    return built(format("cuda/gpu-static/workloads/%s", workload->name));
}

static const char *what_is_missing(const struct workload *workload)
{
    if (!have_gpu())
        return "no GPU";
    if (!workload->module)
        return file_exists(compiled_program(workload)) ? NULL : "its library is not installed";
    return have_python_module(workload->module) ? NULL : "its framework is not installed";
}

static const char *command_of(const struct workload *workload)
{
    if (!workload->module)
        return format("'%s'", compiled_program(workload));
    return format("python3 %s %s", workload->python_options ? workload->python_options : "",
                  source_of(workload));
}

static const char *under_checker(const struct workload *workload, const char *options,
                                 const char *fault)
{
    return format("'%s' --json=\"$JOB/result.json\" --log-dir=\"$JOB/logs\" %s -- %s %s", LAUNCHER,
                  options, command_of(workload), fault);
}

static const char *under_cupti(const char *command)
{
    if (!file_exists(cupti_subscriber()))
        return command;
    return format("CUDA_INJECTION64_PATH='%s' " CUPTI_COUNTS_VARIABLE "=\"$JOB/cupti\" %s",
                  cupti_subscriber(), command);
}

static void queue_runs(struct trial *trial)
{
    const struct workload *workload = trial->workload;
    trial->bare = batch_add(under_cupti(command_of(workload)));
    trial->checked = batch_add(under_cupti(under_checker(workload, "", "")));
    trial->guarded = batch_add(under_checker(workload, "--guard", ""));
    for (size_t i = 0; i < MOST_TOUCHES && workload->touches[i].name; i++)
        trial->touches[i] =
            batch_add(under_checker(workload, "--guard", workload->touches[i].name));
    if (workload->has_wrong_stream) {
        trial->right_stream = batch_add(under_checker(workload, ONLY_CREATED_STREAMS, ""));
        trial->wrong_stream =
            batch_add(under_checker(workload, ONLY_CREATED_STREAMS, "wrong-stream"));
    }
    if (is_pytorch(workload) && have_exact())
        trial->exact = batch_add(under_checker(workload, "--exact", ""));
    if (have_exact())
        trial->thorough = batch_add(under_checker(workload, "--thorough", ""));
    for (size_t i = 0; i < MOST_RACES && workload->races[i].name; i++) {
        if (!workload->races[i].needs_recording)
            trial->races[i] = batch_add(under_checker(workload, "", workload->races[i].name));
        if (have_exact())
            trial->thorough_races[i] =
                batch_add(under_checker(workload, "--thorough", workload->races[i].name));
    }
}

static bool shows_line(const json_t *finding, const char *file, long line)
{
    const json_t *operation = NULL;
    for (size_t i = 0; (operation = operation_of(finding, i)); i++) {
        const json_t *frames = json_object_get(operation, "frames");
        for (size_t depth = 0; depth < json_array_size(frames); depth++) {
            const json_t *frame = json_array_get(frames, depth);
            if (contains(string_of(frame, "file"), file) && number_of(frame, "line") == line)
                return true;
        }
    }
    const json_t *variants = json_object_get(finding, "variants");
    for (size_t i = 0; i < json_array_size(variants); i++)
        if (shows_line(json_array_get(variants, i), file, line))
            return true;
    return false;
}

static bool reports_line(const struct run *result, const char *kind, const char *severity,
                         const char *file, long line)
{
    const json_t *findings = json_object_get(result->json, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (strcmp(string_of(finding, "kind"), kind) == 0 && shows_line(finding, file, line) &&
            (!severity || strcmp(string_of(finding, "severity"), severity) == 0))
            return true;
    }
    return false;
}

/* Each line below a "planted: FAULT" comment must be in a backtrace of such a finding. */
TEST reports_planted_lines(const struct trial *trial, const char *job, const char *fault,
                           const char *kind, bool as_error)
{
    struct run result = batch_result(job);
    const char *source = trial->workload->source;
    const char *marker = format("planted: %s", fault);
    char *rest = (char *)read_file(source_of(trial->workload));
    ASSERT_CONTAINS(rest, marker);
    for (long line = 1; rest; line++)
        if (contains(strsep(&rest, "\n"), marker))
            ASSERTm(format("no %s finding shows %s:%ld", kind, source, line + 1),
                    reports_line(&result, kind, as_error ? "error" : NULL, source, line + 1));
    if (as_error)
        ASSERT_EQ_FMT(ERROR_EXIT_STATUS, result.status, "%d");
    PASS();
}

TEST is_harmless(const struct trial *trial, const char *job)
{
    struct run bare = batch_result(trial->bare);
    ASSERT_EQ_FMT(0, bare.status, "%d");
    ASSERT(*bare.out);
    struct run checked = batch_result(job);
    ASSERT_STR_EQ(bare.out, checked.out);
    ASSERT_EQ_FMT(0, count_findings(&checked, NULL, "error"), "%d");
    ASSERT_EQ_FMT(bare.status, checked.status, "%d");
    ASSERT_GT(summary_value(&checked, "calls"), 0);
    const json_t *findings = json_object_get(checked.json, "findings");
    for (size_t i = 0; i < json_array_size(findings) && !trial->workload->is_ordered_by_polling;
         i++)
        ASSERT_STR_EQ("undecided", string_of(json_array_get(findings, i), "evidence"));
    PASS();
}

TEST runs_unchanged_with_no_error(const struct trial *trial)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    return is_harmless(trial, trial->checked);
}

TEST call_counts_equal_cuptis(const struct trial *trial)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    SKIP_UNLESS(file_exists(cupti_subscriber()), "CUPTI is not installed");
    json_t *checker = counts_from_logs(format("%s/logs", trial->checked));
    json_t *same_run = counts_from_cupti(format("%s/cupti", trial->checked));
    json_t *bare_run = counts_from_cupti(format("%s/cupti", trial->bare));
    ASSERT_GT(json_object_size(same_run), 0);
    ASSERT_EQ_FMT(0, count_differences(checker, same_run, bare_run), "%d");
    PASS();
}

/* For cuFFT and cuRAND, this holds only through the built-in suppressions. */
TEST created_streams_pass_a_strict_policy(const struct trial *trial)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    return is_harmless(trial, trial->right_stream);
}

TEST planted_wrong_stream_is_found(const struct trial *trial)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    return reports_planted_lines(trial, trial->wrong_stream, "wrong-stream", "wrong-stream", true);
}

TEST planted_race_is_found(const struct trial *trial, size_t race)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    struct fault fault = trial->workload->races[race];
    return reports_planted_lines(trial, trial->races[race], fault.name, fault.kind, false);
}

TEST exact_runs_unchanged_with_no_error(const struct trial *trial)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    SKIP_UNLESS(have_exact(), "the Sanitizer API is not installed");
    return is_harmless(trial, trial->exact);
}

TEST thorough_runs_unchanged_and_silent(const struct trial *trial)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    SKIP_UNLESS(have_exact(), "the Sanitizer API is not installed");
    struct run result = batch_result(trial->thorough);
    if (!trial->workload->is_ordered_by_polling)
        ASSERT_EQ_FMT(0, count_findings(&result, NULL, NULL), "%d");
    return is_harmless(trial, trial->thorough);
}

TEST thorough_makes_planted_race_an_error(const struct trial *trial, size_t race)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    SKIP_UNLESS(have_exact(), "the Sanitizer API is not installed");
    struct fault fault = trial->workload->races[race];
    return reports_planted_lines(trial, trial->thorough_races[race], fault.name, fault.kind,
                                 !fault.is_never_certain);
}

TEST guards_add_no_finding(const struct trial *trial)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    struct run result = batch_result(trial->guarded);
    ASSERT_LACKS(result.err, "--guard is off");
    ASSERT_EQ_FMT(0, count_findings(&result, "host-access", NULL), "%d");
    return is_harmless(trial, trial->guarded);
}

TEST guards_catch_planted_touch(const struct trial *trial, size_t touch)
{
    SKIP_UNLESS(!trial->missing, trial->missing);
    ASSERT_CONTAINS(batch_result(trial->touches[touch]).err, "follow a non_blocking=True copy");
    return reports_planted_lines(trial, trial->touches[touch], trial->workload->touches[touch].name,
                                 trial->workload->touches[touch].kind, true);
}

static json_t *counts_of(int launches, int polls)
{
    return keep(json_pack("{sisi}", "cuLaunchKernel", launches, "cuEventQuery", polls));
}

TEST comparison_of_counts_tells_misses_from_own_queries(void)
{
    ASSERT_EQ(0, count_differences(counts_of(5, 9), counts_of(5, 9), counts_of(5, 7)));
    ASSERT_EQ(0, count_differences(counts_of(5, 9), counts_of(6, 9), counts_of(5, 7)));
    ASSERT_EQ(1, count_differences(counts_of(0, 9), counts_of(5, 9), counts_of(5, 7)));
    ASSERT_EQ(1, count_differences(counts_of(6, 9), counts_of(5, 9), counts_of(5, 7)));
    PASS();
}

#define RUN_FOR(suffix, ...)                                                                       \
    do {                                                                                           \
        greatest_set_test_suffix(suffix);                                                          \
        RUN_TESTp(__VA_ARGS__);                                                                    \
    } while (0)

static void judge(const struct trial *trial)
{
    const struct workload *workload = trial->workload;
    RUN_FOR(workload->name, runs_unchanged_with_no_error, trial);
    RUN_FOR(workload->name, call_counts_equal_cuptis, trial);
    RUN_FOR(workload->name, guards_add_no_finding, trial);
    for (size_t i = 0; i < MOST_TOUCHES && workload->touches[i].name; i++)
        RUN_FOR(workload->touches[i].name, guards_catch_planted_touch, trial, i);
    if (workload->has_wrong_stream) {
        RUN_FOR(workload->name, created_streams_pass_a_strict_policy, trial);
        RUN_FOR(workload->name, planted_wrong_stream_is_found, trial);
    }
    RUN_FOR(workload->name, thorough_runs_unchanged_and_silent, trial);
    if (is_pytorch(workload))
        RUN_FOR(workload->name, exact_runs_unchanged_with_no_error, trial);
    for (size_t i = 0; i < MOST_RACES && workload->races[i].name; i++) {
        if (!workload->races[i].needs_recording)
            RUN_FOR(workload->races[i].name, planted_race_is_found, trial, i);
        RUN_FOR(workload->races[i].name, thorough_makes_planted_race_an_error, trial, i);
    }
}

SUITE(real_programs)
{
    const char *pattern = getenv("WORKLOADS");
    struct trial trials[COUNT_OF(workloads)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
        if (pattern && fnmatch(pattern, workloads[i].name, FNM_EXTMATCH) != 0)
            continue;
        trials[count] = (struct trial){&workloads[i], .missing = what_is_missing(&workloads[i])};
        if (!trials[count].missing)
            queue_runs(&trials[count]);
        count++;
    }
    /* JAX and NCCL would take gigabytes of GPU memory, and each process a thread per core. */
    setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false", 1);
    setenv("NCCL_MAX_NCHANNELS", "2", 1);
    setenv("OMP_NUM_THREADS", "1", 1);
    /* A read-only installation may have no bytecode, and every run would compile it anew. */
    setenv("PYTHONPYCACHEPREFIX", built("workloads/bytecode"), 0);
    unsetenv("PYTHONDONTWRITEBYTECODE");
    batch_run();
    for (size_t i = 0; i < count; i++)
        judge(&trials[i]);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(comparison_of_counts_tells_misses_from_own_queries);
    RUN_SUITE(real_programs);
    GREATEST_MAIN_END();
}
