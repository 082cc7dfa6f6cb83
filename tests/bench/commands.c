#include "tests/bench/commands.h"

#include "tests/bench/child.h"
#include "tests/support/files.h"

#include <string.h>

enum { FINDING_STATUS = 66 };

const char *variant_name(enum variant variant)
{
    static const char *const names[VARIANT_COUNT] = {
        [BARE] = "bare",
        [CHECKED] = "streamsan",
        [DEFAULT_CHECKS] = "streamsan, default checks",
        [EXACT] = "streamsan --exact",
        [CALLBACK] = "runtime callback, as cuDF's",
        [BLOCKING] = "CUDA_LAUNCH_BLOCKING=1",
        [MEMCHECK] = "compute-sanitizer memcheck",
        [TORCH_SANITIZER] = "TORCH_CUDA_SANITIZER=1",
    };
    return names[variant];
}

static const char *callback_checker(void)
{
    return built("bench/callback_checker.so");
}

static bool succeeds(const char *command)
{
    return run_to_end(format("%s >/dev/null 2>&1", command)) == 0;
}

const char *row_obstacle(const struct setting *setting)
{
    const struct row *row = setting->row;
    if (row->needs_gpu && !setting->on_gpu)
        return "needs a GPU";
    if (row->module &&
        !succeeds(format("python3 -c 'import importlib.util as u; exit(not u.find_spec(\"%s\"))'",
                         row->module)))
        return format("%s is not installed", row->module);
    bool records =
        row->options && (strstr(row->options, "--exact") || strstr(row->options, "--thorough"));
    if (records && !file_exists(built("lib/streamsan/libstreamsan-exact.so")))
        return "the Sanitizer API is not installed";
    return row->target == BEAT_MEMCHECK ? variant_obstacle(setting, MEMCHECK) : NULL;
}

const char *variant_obstacle(const struct setting *setting, enum variant variant)
{
    if (variant == BARE || variant == CHECKED)
        return NULL;
    if (!setting->on_gpu)
        return "needs a GPU";
    if (variant == CALLBACK && !file_exists(callback_checker()))
        return "the toolkit lacks the Sanitizer API";
    if (variant == MEMCHECK && !succeeds("command -v compute-sanitizer"))
        return "compute-sanitizer is not installed";
    return NULL;
}

static const char *cuda_program(const struct setting *setting, const char *name)
{
    return built(format("cuda/%s-%s/%s", setting->on_gpu ? "gpu" : "standin",
                        setting->row->subject == SHARED_LOOP ? "shared" : "static", name));
}

static const char *program_of(const struct setting *setting)
{
    switch (setting->row->subject) {
    case PYTHON_LOOP:
    case PYTHON_WARM_UP:
        return format(
            "env PYTHONPATH=\"tests/workloads/python:$PYTHONPATH\" python3 tests/bench/%s %ld",
            setting->row->loop, setting->steps);
    case KERNEL_SUITE:
        return format("'%s' >/dev/null", cuda_program(setting, "kernels/legacy/suite"));
    case NO_CUDA_PROGRAM:
        return "/bin/true";
    default:
        return format("'%s' %s %ld", cuda_program(setting, "bench/loops"), setting->row->loop,
                      setting->steps);
    }
}

static const char *checker_prefix(const struct row *row)
{
    if (row->subject == NO_CUDA_PROGRAM)
        return format("LD_PRELOAD='%s'", CHECKER);
    return format("%s'%s' --quiet --require-cuda --fail-on=warning %s --",
                  row->has_finding ? "2>/dev/null " : "", LAUNCHER,
                  row->options ? row->options : "");
}

static const char *prefix_of(const struct row *row, enum variant variant)
{
    switch (variant) {
    case CHECKED:
        return checker_prefix(row);
    case DEFAULT_CHECKS:
    case EXACT:
        return format("'%s' --quiet --require-cuda --fail-on=never %s --", LAUNCHER,
                      variant == EXACT ? "--exact" : "");
    case CALLBACK:
        return format("LD_PRELOAD='%s'", callback_checker());
    case BLOCKING:
    case TORCH_SANITIZER:
        return variant_name(variant);
    case MEMCHECK:
        return "compute-sanitizer --error-exitcode=1";
    default:
        return "";
    }
}

const char *command_for(const struct setting *setting, enum variant variant, const char *wrapper)
{
    return format("STANDIN_QUIET=1 %s %s %s", prefix_of(setting->row, variant), wrapper,
                  program_of(setting));
}

int expected_status(const struct row *row, enum variant variant)
{
    return variant == CHECKED && row->has_finding ? FINDING_STATUS : 0;
}
