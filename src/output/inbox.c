#include "src/output/inbox.h"

#include "src/output/descriptor.h"
#include "src/output/log.h"
#include "src/output/output.h"
#include "src/support/escape.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static HOT_DATA struct inbox_header no_inbox;
HOT_DATA const struct inbox_header *_Atomic inbox_header = &no_inbox;
static const char *_Atomic inbox_path;

/* An earlier inbox stays mapped, since another thread may be reading its header. */
int inbox_open(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno;
    struct stat status;
    bool has_header = fstat(fd, &status) == 0 && status.st_size >= (off_t)sizeof no_inbox;
    void *header =
        has_header ? mmap(NULL, sizeof no_inbox, PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
    int failure = has_header ? errno : EINVAL;
    close(fd);
    if (header == MAP_FAILED)
        return failure;
    inbox_path = strdup(path);
    inbox_header = header;
    return 0;
}

/* A failure loses nothing: what no inbox took is shown by the launcher. */
void inbox_start(void)
{
    const char *path = secure_getenv("STREAMSAN_INBOX");
    if (path && !inbox_path)
        inbox_open(path);
}

/* One write, so that the lines of several processes do not mix. */
static bool append(const char *path, const struct text *line)
{
    int fd = line->cut ? -1 : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return false;
    int failure = write_fully(fd, line->bytes, line->length);
    close(fd);
    return !failure;
}

static void log_delivery(const char *path, const struct record *record)
{
    char *test = strndup(inbox_header->test, sizeof no_inbox.test);
    struct text line = {0};
    text_printf(&line, "{\"type\":\"delivery\",\"id\":\"%s\",\"inbox\":", record->id);
    escape_json(&line, path);
    text_puts(&line, ",\"test\":");
    escape_json(&line, test);
    text_puts(&line, "}\n");
    log_write(&line, false);
    free(test);
    text_free(&line);
}

void inbox_deliver(const struct record *record, bool fails)
{
    const char *path = inbox_path;
    if (!path)
        return;
    struct text report = {0}, line = {0};
    render_record(&report, record, (struct style){.verbose = output_is_verbose()});
    text_printf(&line, "{\"id\":\"%s\",\"fails\":%s,\"text\":",
                record->same_as ? record->same_as : record->id, fails ? "true" : "false");
    escape_json(&line, text_string(&report));
    text_puts(&line, "}\n");
    if (append(path, &line))
        log_delivery(path, record);
    text_free(&report);
    text_free(&line);
}
