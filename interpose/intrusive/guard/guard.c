/* --guard: takes the CPU's access away from host pages while unfinished work uses them. The engine
 * decides which (src/engine/guards/); this folder protects them and keeps the program unharmed. */
#include "interpose/intrusive/guard/guard.h"

#include "interpose/driver/compute_sanitizer.h"
#include "interpose/intrusive/guard/cpu.h"
#include "interpose/intrusive/guard/faults.h"
#include "interpose/intrusive/guard/guardable.h"
#include "interpose/intrusive/guard/mappings.h"
#include "interpose/intrusive/guard/signals.h"
#include "interpose/intrusive/guard/system_calls.h"
#include "interpose/intrusive/mode.h"
#include "interpose/process/settings.h"
#include "src/output/note.h"
#include "src/support/file.h"
#include "src/support/shelter.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The sanitizers that wrap signal handlers and system calls themselves. */
extern void __asan_init(void) __attribute__((weak, visibility("default")));
extern void __tsan_init(void) __attribute__((weak, visibility("default")));
extern void __msan_init(void) __attribute__((weak, visibility("default")));

static bool prepared;
static HOT_DATA const char *_Atomic obstacle; /* why no guard may be raised */
static HOT_DATA atomic_bool armed;            /* the handlers are installed */
static HOT_DATA _Atomic enum { MANAGED_UNUSED, MANAGED_GUARDED, MANAGED_UNGUARDED } managed;
static bool (*read_unguarded)(void *destination, uintptr_t source, size_t size);

/* A field of /proc/self/task/THREAD/status, as a hexadecimal number; 0 if there is none. */
static uint64_t status_field(const char *thread, const char *name)
{
    struct text path = {0}, status = {0};
    text_printf(&path, "/proc/self/task/%s/status", thread);
    file_read(text_string(&path), SIZE_MAX, &status);
    const char *field = strstr(text_string(&status), name);
    uint64_t value = field ? strtoull(field + strlen(name), NULL, 16) : 0;
    text_free(&path);
    text_free(&status);
    return value;
}

static bool any_thread_has(const char *name, uint64_t bits)
{
    bool found = false;
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *each; threads && !found && (each = readdir(threads));)
        found = each->d_name[0] != '.' && (status_field(each->d_name, name) & bits);
    if (threads)
        closedir(threads);
    return found;
}

/* A new thread has every signal blocked until it first runs. */
static bool a_thread_blocks_faults(void)
{
    enum { LOOKS = 20, PAUSE_MICROSECONDS = 5000 };
    for (int i = 0; i < LOOKS; i++) {
        if (!any_thread_has("\nSigBlk:", 1U << (SIGSEGV - 1)))
            return false;
        usleep(PAUSE_MICROSECONDS);
    }
    return true;
}

void guard_in_child(void)
{
    if (!prepared)
        return;
    signals_in_child();
    pages_in_child();
    guardable_in_child();
}

/* Returns the obstacle, if there is one. */
static const char *replace_libc_functions(void)
{
    if (!CPU_CAN_STEP)
        return "it needs an x86-64 processor";
    if (__asan_init || __tsan_init || __msan_init)
        return "the program is built with a sanitizer, which handles faults itself";
    if (!pages_start())
        return "memory ran out";
    system_calls_replace();
    signals_keep_unblocked();
    return a_thread_blocks_faults() ? "a thread that started before the checker blocks SIGSEGV"
                                    : NULL;
}

static void prepare_once(void)
{
    if (!prepared)
        obstacle = replace_libc_functions();
    prepared = true;
}

static bool is_mentioned(enum settings_source source)
{
    const char *text = settings_text(source);
    return text && (strcasestr(text, "guard") || strcasestr(text, "thorough"));
}

static bool is_wanted(const struct options *options)
{
    return (options->guard || options->thorough) &&
           (options_check(options, KIND_HOST_ACCESS) || options_check(options, KIND_HOST_BUFFER));
}

void guard_prepare(void)
{
    if (!is_mentioned(SETTINGS_OF_LAUNCHER) && !is_mentioned(SETTINGS_OF_PROCESS))
        return;
    struct options options;
    struct text error = {0};
    if (settings_read(&options, SETTINGS_OF_LAUNCHER, &error) && is_wanted(&options))
        prepare_once();
    options_free(&options);
    text_free(&error);
}

/* Once there is a context, since compute-sanitizer is loaded with the driver. */
static void arm(void)
{
    if (obstacle)
        return;
    shelter_begin();
    if (compute_sanitizer_is_present())
        obstacle = "the program runs under compute-sanitizer";
    else if (any_thread_has("\nTracerPid:", UINT64_MAX))
        obstacle = "the program runs under a debugger or a tracer";
    else if (!faults_start())
        obstacle = "the processor cannot be stepped, as under an emulator";
    armed = !obstacle;
    shelter_end();
}

static bool can_guard_managed(void)
{
    if (!managed)
        managed = pages_get_key() ? MANAGED_GUARDED : MANAGED_UNGUARDED;
    return managed == MANAGED_GUARDED;
}

static struct address_range guardable(const struct allocation *allocation)
{
    if (!armed || (allocation->kind == MEMORY_MANAGED && !can_guard_managed()))
        return (struct address_range){0};
    return guardable_part(allocation);
}

static bool raise_guard(struct address_range range, bool device_writes, bool is_managed)
{
    if (!signals_are_ours())
        pages_give_up("the program has replaced the handler of SIGSEGV or SIGTRAP past libc");
    guardable_expect(range);
    return pages_raise(range, device_writes, is_managed);
}

/* The engine takes a page that it cannot read for unmapped. */
static bool read_host(void *destination, uintptr_t source, size_t size)
{
    struct address_range bytes = {source, source + size};
    if (read_unguarded(destination, source, size))
        return true;
    if (!guardable_is_possible(bytes))
        return false;
    pages_hold(bytes, HOLD_READABLE);
    bool read = read_unguarded(destination, source, size);
    pages_release(bytes, HOLD_READABLE);
    return read;
}

static bool start(const struct options *options, struct backend *backend)
{
    static const struct page_guards guards = {guardable, raise_guard, pages_lower, pages_exposures,
                                              pages_last_exposure};
    if (!is_wanted(options))
        return false;
    prepare_once();
    backend->guards = &guards;
    read_unguarded = backend->read_host;
    backend->read_host = read_host;
    return true;
}

static HOT_CODE void prepare(const struct operation *op)
{
    static HOT_DATA pthread_once_t once = PTHREAD_ONCE_INIT;
    if (op->context)
        pthread_once(&once, arm);
}

static void note_trouble(void)
{
    static atomic_flag said = ATOMIC_FLAG_INIT, said_of_managed = ATOMIC_FLAG_INIT;
    const char *cause = obstacle ? obstacle : pages_trouble();
    if (cause && !atomic_flag_test_and_set(&said))
        report_note("--guard is off%s: %s. The other checks go on.",
                    obstacle ? "" : " from here on", cause);
    if (managed == MANAGED_UNGUARDED && !atomic_flag_test_and_set(&said_of_managed))
        report_note("--guard is off for managed memory: no memory protection key is to be had");
}

static HOT_CODE void after(const struct operation *op, struct placement placement)
{
    (void)placement;
    /* A system call that is under way when the first guard is raised must hold its pages too. */
    if (armed && op->type == OP_ALLOC && !op->result &&
        (op->memory == MEMORY_PINNED || op->memory == MEMORY_MANAGED))
        guardable_expect((struct address_range){op->address, op->address + op->size});
    engine_end_guarded_call();
    pages_resume();
    if (armed)
        mappings_keep_room();
    note_trouble();
}

const struct mode guard_mode = {
    .start = start, .prepare = prepare, .after = after, .finish = note_trouble};
