#include "src/cli/launch/blind_spots.h"

#include "src/cli/base.h"
#include "src/cli/launch/env_command.h"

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

struct obstacle {
    const char *words;  /* NULL if there is none */
    bool drops_checker; /* for its children too; otherwise they are still checked */
};

static struct obstacle obstacle_in_file(int fd, const char *name)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return (struct obstacle){0};
    if (gains_privileges(fd))
        return (struct obstacle){
            "is a setuid or otherwise privileged program, which ignores LD_PRELOAD", true};
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return (struct obstacle){"is a 32-bit program", false};
    if (!has_interpreter(fd, &header) && !starts_with(name, "ld-") && !starts_with(name, "ld.so"))
        return (struct obstacle){"is statically linked, so it loads no preloaded library", false};
    return (struct obstacle){0};
}

static struct obstacle obstacle_in_program(const char *word)
{
    if (strcmp(basename(word), "sudo") == 0)
        return (struct obstacle){"drops LD_PRELOAD; put streamsan after it", true};
    char *path = find_program(word);
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    free(path);
    if (fd < 0)
        return (struct obstacle){0};
    struct obstacle obstacle = obstacle_in_file(fd, basename(word));
    close(fd);
    return obstacle;
}

bool warn_of_blind_spots(const struct command *command)
{
    const char *program = "env";
    struct obstacle obstacle = {env_command_obstacle(command->words), true};
    if (!obstacle.words && (program = *env_command_skip(command->words)))
        obstacle = obstacle_in_program(program);
    if (obstacle.words)
        say("cannot see into this command: '%s' %s", program, obstacle.words);
    return obstacle.words && obstacle.drops_checker;
}
