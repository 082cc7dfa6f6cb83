#include "src/output/process.h"

#include "src/support/common.h"
#include "src/support/escape.h"
#include "src/support/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The innermost launcher first: torchrun may run under mpirun, and that under srun. */
static const struct {
    const char *name, *also_set;
} rank_variables[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", NULL},
    {"MV2_COMM_WORLD_RANK", NULL},
    {"PMIX_RANK", NULL},
    {"PMI_RANK", NULL},
    {"SLURM_PROCID", NULL},
};

static char start_folder[PATH_MAX];

/* The program may change folder before its first CUDA call. */
__attribute__((constructor)) static void note_start_folder(void)
{
    int saved_errno = errno;
    if (!*start_folder && !getcwd(start_folder, sizeof start_folder))
        *start_folder = '\0';
    errno = saved_errno;
}

void process_resolve_path(struct text *out, const char *path)
{
    note_start_folder();
    if (*path != '/' && *start_folder)
        text_printf(out, "%s/", start_folder);
    text_puts(out, path);
}

void process_host(char *host, size_t size)
{
    if (gethostname(host, size) != 0 || !*host)
        snprintf(host, size, "unknown");
    host[size - 1] = '\0';
}

static void add_rank(struct text *out)
{
    for (size_t i = 0; i < COUNT_OF(rank_variables); i++) {
        const char *value = getenv(rank_variables[i].name), *also = rank_variables[i].also_set;
        if (!value || !*value || (also && !getenv(also)))
            continue;
        char *end;
        long rank = strtol(value, &end, 10);
        if (!*end && rank >= 0 && rank <= INT_MAX) {
            text_printf(out, "%ld", rank);
            return;
        }
    }
    text_puts(out, "null");
}

static void add_command(struct text *out)
{
    struct text words = {0};
    file_read_command_line(&words);
    for (size_t at = 0; at < words.length; at += strlen(words.bytes + at) + 1) {
        text_puts(out, at ? "," : "");
        escape_json(out, words.bytes + at);
    }
    text_free(&words);
}

void process_json_members(struct text *out)
{
    char host[HOST_NAME_MAX + 1];
    process_host(host, sizeof host);
    text_printf(out, "\"pid\":%d,\"host\":", (int)getpid());
    escape_json(out, host);
    text_puts(out, ",\"rank\":");
    add_rank(out);
    text_puts(out, ",\"command\":[");
    add_command(out);
    text_puts(out, "]");
}
