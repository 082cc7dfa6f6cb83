#include "interpose/intrusive/guard/mappings.h"

#include "src/support/file.h"
#include "src/support/shelter.h"
#include "src/support/thread_stack.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Of vm.max_map_count, this share is left to the program. */
enum { RESERVED_SHARE = 4 };

static struct text read_whole(const char *path)
{
    struct text content = {0};
    shelter_begin();
    file_read(path, SIZE_MAX, &content);
    shelter_end();
    return content;
}

bool mappings_are_plain_data(struct address_range pages)
{
    struct stack_bounds stack = thread_stack_bounds();
    if (pages.start < stack.high && stack.low < pages.end)
        return false;
    struct text maps = read_whole(OWN_MAPS);
    char *position = NULL;
    for (char *line = maps.bytes ? strtok_r(maps.bytes, "\n", &position) : NULL;
         line && pages.start < pages.end; line = strtok_r(NULL, "\n", &position)) {
        uintptr_t start = strtoul(line, &line, 16), end = strtoul(line + 1, &line, 16);
        if (end <= pages.start)
            continue;
        if (start > pages.start || strncmp(line, " rw-", 4) != 0 || strstr(line, "[stack]"))
            break;
        pages.start = end;
    }
    text_free(&maps);
    return pages.start >= pages.end;
}

/* One change of protection adds two mappings at most. So it takes a known number of them to use up
 * the room that there was at the last look. */
HOT_CODE void mappings_keep_room(void)
{
    enum { LEAST_ROOM = 1024 };
    static HOT_DATA _Atomic uint64_t next_look = LEAST_ROOM / 2;
    if (pages_protections() < next_look || pages_trouble())
        return;
    struct text limit = read_whole("/proc/sys/vm/max_map_count");
    struct text maps = read_whole(OWN_MAPS);
    long room = strtol(text_string(&limit), NULL, 10);
    room -= room / RESERVED_SHARE;
    for (const char *line = text_string(&maps); (line = strchr(line, '\n')); line++)
        room--;
    if (limit.bytes && room < LEAST_ROOM)
        pages_give_up(TOO_MANY_MAPPINGS);
    next_look = limit.bytes ? pages_protections() + (uint64_t)room / 2 : UINT64_MAX;
    text_free(&limit);
    text_free(&maps);
}
