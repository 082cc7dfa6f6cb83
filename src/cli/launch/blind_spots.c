#include "src/cli/launch/blind_spots.h"

#include "src/cli/base.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The file that execvp would run, or NULL. */
static char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return must(strdup(name));
    const char *search_path = getenv("PATH");
    char *folders = must(strdup(search_path ? search_path : "/bin:/usr/bin"));
    char *found = NULL;
    for (char *rest = folders; rest && !found;) {
        const char *folder = strsep(&rest, ":");
        char *path = string_printf("%s/%s", *folder ? folder : ".", name);
        if (access(path, X_OK) == 0)
            found = path;
        else
            free(path);
    }
    free(folders);
    return found;
}

static bool gains_privileges(int fd)
{
    struct stat file;
    struct statvfs mount;
    if (fstat(fd, &file) != 0 || (fstatvfs(fd, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return false;
    return ((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
           ((file.st_mode & S_ISGID) && file.st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0);
}

static bool has_interpreter(int fd, const Elf64_Ehdr *header)
{
    Elf64_Phdr segment;
    for (size_t i = 0; i < header->e_phnum; i++) {
        off_t place = (off_t)(header->e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, place) == sizeof segment &&
            segment.p_type == PT_INTERP)
            return true;
    }
    return false;
}

static const char *obstacle_in_file(int fd, const char *name)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (gains_privileges(fd))
        return "is a setuid or otherwise privileged program, which ignores LD_PRELOAD";
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is a 32-bit program";
    if (!has_interpreter(fd, &header) && !starts_with(name, "ld-") && !starts_with(name, "ld.so"))
        return "is statically linked, so it loads no preloaded library";
    return NULL;
}

static const char *obstacle_in_program(const char *word)
{
    char *path = find_program(word);
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    free(path);
    if (fd < 0)
        return NULL;
    const char *obstacle = obstacle_in_file(fd, basename(word));
    close(fd);
    return obstacle;
}

/* The launcher adds the checker to an LD_PRELOAD that is not empty. */
static bool drops_ours(const char *word)
{
    return strcmp(word, "LD_PRELOAD") == 0 || strcmp(word, "LD_PRELOAD=") == 0;
}

/* Reads env's arguments, and leaves `*words` at the command that it runs. */
static const char *obstacle_in_env(char *const **words)
{
    for (++*words; **words; ++*words) {
        const char *word = **words;
        if (strcmp(word, "-") == 0 || starts_with(word, "-i") || starts_with(word, "--ignore-e"))
            return "clears the environment, and the checker with it; put streamsan after it";
        bool unsets_next = strcmp(word, "-u") == 0 || strcmp(word, "--unset") == 0;
        if ((unsets_next || strcmp(word, "-C") == 0) && (*words)[1])
            word = *++*words;
        else if (starts_with(word, "--unset="))
            word += strlen("--unset=");
        else if (word[0] != '-' && !strchr(word, '='))
            break;
        if (drops_ours(word))
            return "replaces the checker's LD_PRELOAD; put streamsan after it";
    }
    return NULL;
}

void warn_of_blind_spots(const struct command *command)
{
    for (char *const *words = command->words; *words;) {
        const char *program = *words;
        const char *obstacle = obstacle_in_program(program);
        bool is_env = strcmp(basename(program), "env") == 0;
        if (!obstacle && is_env)
            obstacle = obstacle_in_env(&words);
        if (!obstacle && strcmp(basename(program), "sudo") == 0)
            obstacle = "drops LD_PRELOAD; put streamsan after it";
        if (obstacle)
            say("cannot see into this command: '%s' %s", program, obstacle);
        if (obstacle || !is_env)
            return;
    }
}
