#include "src/cli/formats/source_path.h"

#include "src/cli/base.h"
#include "src/support/common.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *tidy_path(const char *path)
{
    char *tidy = must(malloc(strlen(path) + 2));
    size_t length = path[0] == '/';
    size_t fixed = length; /* the leading "/" or "../..", which no ".." takes back */
    tidy[0] = '/';
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        size_t step = strcspn(path, "/");
        bool goes_up = step == 2 && starts_with(path, "..");
        if (goes_up && length > fixed) {
            for (length--; length > fixed && tidy[length - 1] != '/';)
                length--;
        } else if (step != 1 || *path != '.') {
            memcpy(tidy + length, path, step);
            length += step;
            tidy[length++] = '/';
            fixed = goes_up ? length : fixed;
        }
        path += step;
    }
    tidy[length > 1 ? length - 1 : length] = '\0';
    return tidy;
}

/* The nearest folder at or above `path` that holds .git, or NULL. */
static char *git_root(const char *path)
{
    char *folder = path ? must(strdup(path)) : NULL;
    while (folder && *folder) {
        char *marker = string_printf("%s/.git", folder);
        bool found = access(marker, F_OK) == 0;
        free(marker);
        if (found)
            return folder;
        char *slash = strrchr(folder, '/');
        *(slash ? slash : folder) = '\0';
    }
    free(folder);
    return NULL;
}

static char *below(const char *file, const char *root)
{
    if (!file || !root || !starts_with(file, root) || file[strlen(root)] != '/')
        return NULL;
    return must(strdup(file + strlen(root) + 1));
}

/* The build may have reached the file through a link, and need not be on this machine. */
static char *below_either_way(const char *file, const char *root)
{
    if (!root)
        return NULL;
    char *tidy_root = tidy_path(root);
    char *real_file = realpath(file, NULL);
    char *real_root = realpath(root, NULL);
    char *rest = below(file, tidy_root);
    if (!rest)
        rest = below(real_file, real_root);
    free(tidy_root);
    free(real_file);
    free(real_root);
    return rest;
}

static char *below_likely_root(const char *file)
{
    char *here = getcwd(NULL, 0);
    char *roots[] = {git_root(here), git_root(file), here};
    char *rest = NULL;
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        if (!rest)
            rest = below_either_way(file, roots[i]);
        free(roots[i]);
    }
    return rest;
}

char *repository_path(const char *file, const char *root)
{
    char *tidy = tidy_path(file);
    if (tidy[0] != '/')
        return tidy;
    char *rest = root ? below_either_way(tidy, root) : below_likely_root(tidy);
    free(tidy);
    return rest;
}
