#include "src/output/spark.h"

#include "src/support/file.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An executor starts a Python daemon, perhaps through a script, and that forks the workers. */
enum { MOST_ANCESTORS = 3 };

static struct text read_proc(long pid, const char *name)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    struct text content = {0};
    file_read(path, SIZE_MAX, &content);
    return content;
}

/* Every cluster manager runs `java ... org.apache.spark.CLASS ... --executor-id ID ...`. */
static bool describe_if_executor(struct text *out, long pid)
{
    static const char package[] = "org.apache.spark.";
    struct text words = read_proc(pid, "cmdline");
    const char *previous = "", *id = NULL;
    bool is_spark = false;
    for (size_t at = 0; at < words.length && !id; at += strlen(previous) + 1) {
        if (is_spark && strcmp(previous, "--executor-id") == 0)
            id = words.bytes + at;
        previous = words.bytes + at;
        is_spark |= strncmp(previous, package, strlen(package)) == 0;
    }
    if (id)
        text_printf(out, "executor %s", id);
    text_free(&words);
    return id != NULL;
}

/* 0 if it is unknown. */
static long parent_of(long pid)
{
    static const char key[] = "\nPPid:";
    struct text status = read_proc(pid, "status");
    const char *line = strstr(text_string(&status), key);
    long parent = line ? strtol(line + strlen(key), NULL, 10) : 0;
    text_free(&status);
    return parent;
}

void spark_describe_executor(struct text *out)
{
    /* An executor sets this variable for its Python workers. */
    int ancestors = getenv("SPARK_LOCAL_DIRS") ? MOST_ANCESTORS : 0;
    for (long pid = getpid(); pid && !describe_if_executor(out, pid) && ancestors--;)
        pid = parent_of(pid);
}
