#include "tests/support/files.h"

#include <dirent.h>
#include <err.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct kept_block {
    struct kept_block *next;
    void *block;
};

/* Only leak checkers read this list; volatile keeps the compiler from dropping it. */
static struct kept_block *volatile kept_blocks;
static const char *scratch_root;
static pid_t scratch_owner;

void *keep(void *block)
{
    struct kept_block *entry = malloc(sizeof *entry);
    if (!block || !entry)
        err(EXIT_FAILURE, "test support");
    entry->block = block;
    entry->next = __atomic_exchange_n(&kept_blocks, entry, __ATOMIC_RELAXED);
    return block;
}

const char *vformat(const char *pattern, va_list arguments)
{
    char *string = NULL;
    return keep(vasprintf(&string, pattern, arguments) < 0 ? NULL : string);
}

const char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    const char *string = vformat(pattern, arguments);
    va_end(arguments);
    return string;
}

const char *built(const char *relative_path)
{
    char *program = keep(realpath("/proc/self/exe", NULL)); /* BUILD/tests/NAME_test */
    return format("%s/%s", dirname(dirname(program)), relative_path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void remove_scratch(void)
{
    enum { OPEN_FOLDERS = 16 };
    if (getpid() == scratch_owner && !getenv("KEEP_SCRATCH"))
        nftw(scratch_root, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static const char *make_folder(const char *parent, const char *prefix)
{
    char *path = (char *)format("%s/%sXXXXXX", parent, prefix);
    /* Others may enter, since some tests switch to an unprivileged user. */
    if (!mkdtemp(path) || chmod(path, 0755) != 0)
        err(EXIT_FAILURE, "cannot create %s", path);
    return path;
}

const char *scratch_folder(void)
{
    if (!scratch_root) {
        const char *temporary = getenv("TMPDIR");
        scratch_root = make_folder(temporary && *temporary ? temporary : "/tmp", "scratch-");
        scratch_owner = getpid();
        atexit(remove_scratch);
    }
    return make_folder(scratch_root, "");
}

const char *scratch_file(const char *name, const char *content)
{
    const char *path = format("%s/%s", scratch_folder(), name);
    write_file(path, content);
    return path;
}

void write_file(const char *path, const char *content)
{
    FILE *file = fopen(path, "we");
    if (!file || fputs(content, file) < 0 || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write %s", path);
}

const char *read_file(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *content = NULL;
    size_t size = 0;
    FILE *copy = open_memstream(&content, &size);
    if (!copy)
        err(EXIT_FAILURE, "cannot read %s", path);
    char chunk[BUFSIZ];
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, file)) > 0;)
        fwrite(chunk, 1, length, copy);
    fclose(copy);
    fclose(file);
    return keep(content);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

int count_files(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return -1;
    int count = -2; /* "." and ".." */
    while (readdir(entries))
        count++;
    closedir(entries);
    return count;
}
