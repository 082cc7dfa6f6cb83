/* Finds the logs in a folder. */
#include "src/cli/logs/log_reader.h"

#include "src/cli/base.h"
#include "src/output/log.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
    struct results *results;
    const char *run; /* NULL: every log, in the folders below too */
    json_t **seen;
};

static void cannot_read(struct results *results, const char *path)
{
    results_add_problem(results, "cannot read %s: %s", path, strerror(errno));
}

static bool is_new(const struct search *search, const struct stat *status)
{
    if (!search->seen)
        return true;
    char *identity = string_printf("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    bool fresh = !json_object_get(*search->seen, identity);
    counts_add(search->seen, identity, 1);
    free(identity);
    return fresh;
}

static void check_loss_mark(struct results *results, const char *log)
{
    char *mark = string_printf("%s" LOG_LOSS_SUFFIX, log);
    if (access(mark, F_OK) == 0)
        results_add_problem(results, "%s lacks lines that its process could not write", log);
    free(mark);
}

/* Such a mark is reported with its log. Without one, it counts as an empty log. */
static bool marks_a_log(const char *path)
{
    if (!ends_with(path, LOG_LOSS_SUFFIX))
        return false;
    char *log = must(strndup(path, strlen(path) - strlen(LOG_LOSS_SUFFIX)));
    bool exists = access(log, F_OK) == 0;
    free(log);
    return exists;
}

static bool read_log_file(const struct search *search, const char *path)
{
    if (marks_a_log(path))
        return true;
    FILE *log = fopen(path, "re");
    if (!log)
        return false;
    if (!search->run || log_is_of_run(log, search->run)) {
        results_read_log(search->results, log, path);
        check_loss_mark(search->results, path);
    }
    fclose(log);
    return true;
}

static bool read_folder(const struct search *search, const char *folder);

static void read_entry(const struct search *search, const char *path)
{
    struct stat status;
    bool is_log = ends_with(path, ".jsonl");
    bool readable = stat(path, &status) == 0 || !is_log;
    if (is_log && readable && S_ISREG(status.st_mode))
        readable = !is_new(search, &status) || read_log_file(search, path);
    else if (!search->run && lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        readable = read_folder(search, path);
    /* In a shared folder, other users' logs are none of this run's business. */
    if (!readable && !search->run)
        cannot_read(search->results, path);
}

static bool read_folder(const struct search *search, const char *folder)
{
    struct dirent **names;
    int count = scandir(folder, &names, NULL, versionsort);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        if (names[i]->d_name[0] != '.') {
            char *path = string_printf("%s/%s", folder, names[i]->d_name);
            read_entry(search, path);
            free(path);
        }
        free(names[i]);
    }
    free(names);
    return true;
}

bool results_read_path(struct results *results, const char *path, json_t **seen)
{
    struct search search = {.results = results, .seen = seen};
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    if (S_ISDIR(status.st_mode))
        return read_folder(&search, path);
    return !is_new(&search, &status) || read_log_file(&search, path);
}

void results_read_run(struct results *results, const char *folder, const char *run)
{
    if (!read_folder(&(struct search){.results = results, .run = run}, folder))
        cannot_read(results, folder);
}

void results_read_log_of_run(struct results *results, const char *path, const char *run)
{
    read_entry(&(struct search){.results = results, .run = run}, path);
}
