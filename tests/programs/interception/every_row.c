/* Calls every row of the table on the echo libraries, and prints a line for each:
 *
 *   SYMBOL LIBRARY VERDICT ERRORS
 *
 * The verdict is "intact" if just that symbol was reached, with the same bytes in each argument,
 * and its result came back. ERRORS is how many the checker raised for the call.
 *
 * usage: every_row linked|dlsym|proc-address wild|zero
 * Every argument is a wild pointer; with `zero`, the stream is 0, wherever the call keeps it. */
#include "src/support/common.h"
#include "streamsan.h"
#include "tests/standin/echo/echo.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MOST_BYTES = 512, FIRST_RESULT = 10000, PER_THREAD_FLAG = 2, UPLOAD_FLAG = 2 };

struct arguments {
    unsigned char bytes[MOST_BYTES];
    size_t size;
};

static bool zero_stream;
static enum row_id expected;
static struct arguments sent, received;
static int reached, strays;
static void *next_look_up;

static struct arguments flatten(const struct echo_argument *arguments, size_t count)
{
    struct arguments flat = {0};
    for (size_t i = 0; i < count; i++) {
        memcpy(flat.bytes + flat.size, arguments[i].bytes, arguments[i].size);
        flat.size += arguments[i].size;
    }
    return flat;
}

static const struct {
    const char *symbol, *library;
    enum flavour flavour;
    unsigned traits;
} facts[] = {
#define SYMBOL(id, symbol, library, flavour, traits, ...)                                          \
    {symbol, #library, FLAVOUR_##flavour, traits},
#include "interpose/table/symbols.h"
};

EXPORT int echo_reached(enum row_id id, const struct echo_argument *arguments, size_t count)
{
    if (next_look_up) {
        **(void **const *)arguments[1].bytes = next_look_up;
        return 0;
    }
    if (id == expected) {
        received = flatten(arguments, count);
        reached++;
    } else if (facts[id].traits & WORKS) {
        strays++; /* the checker may ask questions, but must start no work */
    }
    return FIRST_RESULT + (int)id;
}

static void fill(void *argument, size_t size, enum role role, size_t position)
{
    static word zeros[32], upload[8] = {UPLOAD_FLAG};
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)argument)[i] = (unsigned char)(16 * position + i + 1);
    if (!zero_stream)
        return;
    if (role == ROLE_stream)
        *(word *)argument = 0;
    if (role == ROLE_config || role == ROLE_stream_pointer || role == ROLE_launch_list)
        *(word *)argument = (word)zeros;
    if (role == ROLE_upload)
        *(word *)argument = (word)upload;
}

/* The static linker cannot bind one program to two default versions of a name, so CUDA 12's come
 * from dlvsym, which is not hooked and searches as the dynamic linker does. */
#define LINKED_DRIVER(id, symbol) linked_##id
#define LINKED_RUNTIME_13(id, symbol) linked_##id
#define LINKED_RUNTIME_12(id, symbol) dlvsym(RTLD_DEFAULT, symbol, "libcudart.so.12")

#define BLANK(position, role)                                                                      \
    (parameter_##role)                                                                             \
    {                                                                                              \
        0                                                                                          \
    }
#define FILL(position, role) fill(&p##position, sizeof p##position, ROLE_##role, position)
#define PASS(position, role) p##position

#define SYMBOL(id, symbol, library, flavour, traits, translator, ...)                              \
    extern int linked_##id(EACH(DECLARE_PARAMETER, __VA_ARGS__)) __asm__(symbol);                  \
    static int send_##id(__typeof__(linked_##id) *function, EACH(DECLARE_PARAMETER, __VA_ARGS__))  \
    {                                                                                              \
        function = function ? function : LINKED_##library(id, symbol);                             \
        EACH(FILL, __VA_ARGS__);                                                                   \
        const struct echo_argument arguments[] = {EACH(ECHO_ARGUMENT, __VA_ARGS__)};               \
        sent = flatten(arguments, COUNT_OF(arguments));                                            \
        errno = EDOM;                                                                              \
        return function(EACH(PASS, __VA_ARGS__));                                                  \
    }
#include "interpose/table/symbols.h"

/* A null `function` means the linked one. */
static int call_row(enum row_id row, void *function)
{
    switch (row) {
#define SYMBOL(id, symbol, library, flavour, traits, translator, ...)                              \
    case ROW_##id:                                                                                 \
        return send_##id(function, EACH(BLANK, __VA_ARGS__));
#include "interpose/table/symbols.h"
    default:
        return 0;
    }
}

static void *by_dlsym(enum row_id id)
{
    const char *library = facts[id].library;
    const char *file = strcmp(library, "DRIVER") == 0       ? "libcuda.so.1"
                       : strcmp(library, "RUNTIME_12") == 0 ? "libcudart.so.12"
                                                            : "libcudart.so.13";
    return dlsym(dlopen(file, RTLD_NOW), facts[id].symbol);
}

/* Asks by base name, as the runtime does: only the answer's address tells which symbol it is. */
static void *by_proc_address(enum row_id id)
{
    extern void *const echo_addresses[ROW_COUNT];
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(facts[id].symbol, "_"), facts[id].symbol);
    void *function = NULL;
    next_look_up = echo_addresses[id];
    linked_driver_cuGetProcAddress_v2((word)name, (word)&function, 13000,
                                      facts[id].flavour == FLAVOUR_PER_THREAD ? PER_THREAD_FLAG : 0,
                                      0);
    next_look_up = NULL;
    return function;
}

static const char *try_row(enum row_id id, void *function)
{
    expected = id;
    reached = strays = 0;
    int result = call_row(id, function);
    if (errno != EDOM)
        return "changed-errno";
    if (reached != 1 || strays)
        return "misrouted";
    if (result != FIRST_RESULT + (int)id)
        return "changed-result";
    return memcmp(&sent.bytes, &received.bytes, MOST_BYTES) == 0 ? "intact" : "changed-arguments";
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 64;
    bool linked = strcmp(argv[1], "linked") == 0, looks_up = strcmp(argv[1], "proc-address") == 0;
    zero_stream = strcmp(argv[2], "zero") == 0;
    for (enum row_id id = 0; id < ROW_COUNT; id++) {
        if (looks_up && strcmp(facts[id].library, "DRIVER") != 0)
            continue;
        void *function = linked ? NULL : looks_up ? by_proc_address(id) : by_dlsym(id);
        size_t errors = streamsan_error_count();
        const char *verdict = linked || function ? try_row(id, function) : "not-found";
        printf("%s %s %s %zu\n", facts[id].symbol, facts[id].library, verdict,
               streamsan_error_count() - errors);
    }
    return 0;
}
