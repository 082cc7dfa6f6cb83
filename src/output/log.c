#include "src/output/log.h"

#include "src/output/locks.h"
#include "src/output/process.h"
#include "src/output/roll.h"
#include "src/output/spark.h"
#include "src/output/terminal.h"
#include "src/support/escape.h"
#include "src/support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 10000, OPEN_FLAGS = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW };

static const struct options *options;
static struct text folder, path, loss_mark;
static struct descriptor file;
static bool creation_tried, line_is_cut;
static atomic_bool failed, made_folder;

/* Returns 0 or an errno value, as do the others here. */
static int make_log_folder(void)
{
    if (folder.cut)
        return ENOMEM;
    if (access(folder.bytes, F_OK) == 0)
        return 0;
    /* Nobody would read or remove a temporary folder that is made after its launcher has ended. */
    if (options->temporary_logs && !roll_is_reachable(options))
        return ENOENT;
    made_folder = true;
    return folder_make(folder.bytes);
}

/* Moves the descriptor out of the program's way, if another number is to be had. The lock
 * tells a launcher that this process is still running. */
static void adopt(int fd)
{
    flock(fd, LOCK_EX | LOCK_NB);
    if (descriptor_copy(&file, fd))
        close(fd);
    else
        descriptor_watch(&file, fd);
}

/* Process ids come round again, and exec keeps one, so the plain name may be taken. */
static int create_file(void)
{
    char host[HOST_NAME_MAX + 1];
    process_host(host, sizeof host);
    for (char *slash; (slash = strchr(host, '/'));)
        *slash = '_';
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        text_free(&path);
        text_printf(&path, "%s/streamsan.%s.%d", text_string(&folder), host, (int)getpid());
        if (attempt)
            text_printf(&path, ".%d", attempt);
        text_puts(&path, ".jsonl");
        int fd = path.cut ? -1 : open(path.bytes, OPEN_FLAGS | O_CREAT | O_EXCL, 0666);
        if (fd >= 0) {
            adopt(fd);
            text_free(&loss_mark);
            text_printf(&loss_mark, "%s" LOG_LOSS_SUFFIX, path.bytes);
            return 0;
        }
        if (errno != EEXIST)
            break;
    }
    return errno;
}

/* After the program has closed our descriptor. Accepts only the very file that we made. */
static int reopen(void)
{
    int fd = open(text_string(&path), OPEN_FLAGS | O_NONBLOCK);
    if (fd < 0)
        return errno;
    struct descriptor found;
    if (descriptor_watch(&found, fd) && descriptor_same_file(&found, &file)) {
        adopt(fd);
        return 0;
    }
    close(fd);
    return ESTALE;
}

static int append(const struct text *lines)
{
    if (lines->cut)
        return ENOMEM;
    int failure = descriptor_is_intact(&file) ? 0 : reopen();
    if (failure)
        return failure;
    /* Nobody will read a log that was removed, as by a test that empties TMPDIR. */
    struct stat status;
    if (fstat(file.fd, &status) == 0 && !status.st_nlink)
        return ENOENT;
    if (line_is_cut)
        write_fully(file.fd, "\n", 1);
    failure = write_fully(file.fd, lines->bytes, lines->length);
    line_is_cut = failure;
    return failure;
}

static void add_label(struct text *line)
{
    struct text executor = {0};
    if (!options->label)
        spark_describe_executor(&executor);
    escape_json(line, options->label ? options->label : executor.bytes);
    text_free(&executor);
}

static int create(void)
{
    creation_tried = true;
    int failure = make_log_folder();
    if (failure || (failure = create_file()))
        return failure;
    struct text line = {0};
    text_printf(&line, "{\"type\":\"process\",\"version\":%d,", LOG_FORMAT_VERSION);
    process_json_members(&line);
    text_puts(&line, ",\"label\":");
    add_label(&line);
    text_puts(&line, ",\"run\":");
    escape_json(&line, options->run);
    text_puts(&line, "}\n");
    failure = append(&line);
    text_free(&line);
    if (!failure)
        roll_add_log(options, path.bytes);
    return failure;
}

/* A log that stops early looks like that of a killed process, so the loss must be told another way.
 * Neither of these needs a descriptor or a disk block. */
void log_mark_loss(void)
{
    if (options)
        roll_mark_loss(options);
    if (file.open)
        mknod(text_string(&loss_mark), S_IFREG | 0666, 0);
}

static void complain(int failure)
{
    struct text note = {0}, line = {0};
    text_printf(&note, "cannot write the log in '%s': %s. Findings still go to standard error.",
                text_string(&folder), strerror(failure));
    render_note(&line, text_string(&note), terminal_style());
    terminal_write(&line, false);
    text_free(&note);
    text_free(&line);
}

void log_write(const struct text *lines, bool abrupt)
{
    if (!options)
        return;
    if (!abrupt)
        report_lock(LOCK_LOG);
    int failure = creation_tried || abrupt ? 0 : create();
    if (!failure && file.open && (lines->length || lines->cut))
        failure = append(lines);
    if (!abrupt)
        report_unlock(LOCK_LOG);
    if (!failure || atomic_exchange(&failed, true))
        return;
    log_mark_loss();
    if (!abrupt)
        complain(failure);
}

void log_start(const struct options *given)
{
    if (!given->log_dir || !*given->log_dir)
        return;
    options = given;
    process_resolve_path(&folder, options->log_dir);
    log_write(&(struct text){0}, false);
}

bool log_is_whole(void)
{
    return options && !failed && !made_folder;
}

void log_after_fork_in_child(void)
{
    descriptor_close(&file);
    creation_tried = line_is_cut = false;
    failed = false;
}
