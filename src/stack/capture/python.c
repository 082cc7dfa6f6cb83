/* Python's own calls for this need the GIL, which PyTorch and ctypes release. But only this thread
 * changes its own frames, and it is in here; and the frames keep their code objects, which never
 * change, alive. So they can be read directly, given each version's layout. */
#include "src/stack/capture/python.h"

#include "src/finding/names.h"
#include "src/support/common.h"
#include "src/support/dlerror_guard.h"
#include "src/support/hash.h"
#include "src/support/lasting.h"
#include "src/support/map.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { NONE = -1, OLDEST = 9 /* the first of `layouts`, which skip none */ };

/* Byte offsets in CPython's structures, for 64-bit builds with the GIL. */
static const struct layout {
    int minor_version;
    int thread_frame, cframe_frame; /* 3.11 and 3.12 reach the frame through a _PyCFrame */
    int frame_previous, frame_code, frame_instruction, frame_owner;
    int code_file, code_name, code_first_line, code_line_table;
    int code_instructions; /* NONE where a frame holds an index, not a pointer */
    int ascii_text, wide_text;
    int code_version; /* a number that no other code object of the interpreter has, or 0 */
} layouts[] = {
    {9, 24, NONE, 24, 32, 104, NONE, 104, 112, 40, 120, NONE, 48, 72, NONE},
    {10, 24, NONE, 24, 32, 96, NONE, 104, 112, 40, 120, NONE, 48, 72, NONE},
    {11, 56, 8, 48, 32, 56, 69, 112, 120, 72, 136, 184, 48, 72, NONE},
    {12, 56, 0, 8, 0, 56, 70, 112, 120, 68, 136, 192, 40, 56, 92},
    {13, 72, NONE, 8, 0, 56, 70, 112, 120, 68, 136, 200, 40, 56, 92},
    {14, 72, NONE, 8, 0, 56, 74, 112, 120, 68, 136, 208, 40, 56, 92},
    {15, 72, NONE, 8, 0, 56, 74, 112, 120, 68, 136, 208, 40, 56, NONE},
};

/* The same in all of them. */
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, STRING_STATE = 32, BYTES_DATA = 32 };
enum { STRING_COMPACT = 0x20, STRING_ASCII = 0x40, FIRST_INTERNAL_OWNER = 3, REFERENCE_TAGS = 3 };
enum { LINE_TABLE_SAMPLE = 64, REMEMBERED_FRAMES = 24 };

struct interpreter {
    const struct object *object;
    const struct layout *layout;
    int (*is_initialized)(void);
    const char *(*this_thread)(void);
    int (*line_of)(const char *code, int byte_offset);
    const char *code_type;
};

static HOT_DATA struct interpreter *_Atomic found;

#define FIELD(type, object, offset) (*(type const *)((object) + (offset)))

static const struct layout *layout_for(const char *version)
{
    for (size_t i = 0; starts_with(version, "3.") && i < COUNT_OF(layouts); i++)
        if (layouts[i].minor_version == strtol(version + 2, NULL, 10))
            return &layouts[i];
    return NULL;
}

static bool look_up(struct interpreter *python, void *library)
{
    const char *(*version)(void) = dlsym(library, "Py_GetVersion");
    python->is_initialized = dlsym(library, "Py_IsInitialized");
    python->this_thread = dlsym(library, "PyGILState_GetThisThreadState");
    python->line_of = dlsym(library, "PyCode_Addr2Line");
    python->code_type = dlsym(library, "PyCode_Type");
    if (!version || !python->is_initialized || !python->this_thread || !python->line_of ||
        !python->code_type || object_at((uintptr_t)python->this_thread) != python->object)
        return false;
    /* Free-threaded and reference-tracing builds have larger object headers. */
    if (FIELD(void *, python->code_type, OBJECT_TYPE) != dlsym(library, "PyType_Type"))
        return false;
    python->layout = layout_for(version());
    return python->layout;
}

bool python_recognise(const struct object *object)
{
    static atomic_bool program_asked;
    const struct object *known = python_interpreter();
    if (known && !known->unloaded)
        return known == object;
    if (object->is_program ? program_asked : !starts_with(object->module.name, "libpython3"))
        return false;

    struct interpreter python = {.object = object};
    dlerror_guard_begin();
    void *library =
        dlopen(object->is_program ? NULL : object->module.path, RTLD_LAZY | RTLD_NOLOAD);
    bool usable = library && look_up(&python, library);
    if (library)
        dlclose(library);
    dlerror_guard_end();

    struct interpreter *kept = usable ? lasting_allocate(sizeof *kept) : NULL;
    if (kept) {
        *kept = python;
        found = kept;
    } else if (object->is_program) {
        program_asked = true;
    }
    return kept;
}

const struct object *python_interpreter(void)
{
    const struct interpreter *python = found;
    return python ? python->object : NULL;
}

static inline ALWAYS_INLINE const char *innermost_frame(const struct interpreter *python,
                                                        const struct layout *layout)
{
    const char *thread = python->this_thread();
    if (!thread || UNLIKELY(!python->is_initialized()))
        return NULL;
    const char *frame = FIELD(const char *, thread, layout->thread_frame);
    return frame && layout->cframe_frame != NONE ? FIELD(const char *, frame, layout->cframe_frame)
                                                 : frame;
}

/* NULL for the frames that the interpreter keeps for itself. Since 3.13, a frame may run something
 * other than code. */
static inline ALWAYS_INLINE const char *code_of(const struct interpreter *python,
                                                const struct layout *layout, const char *frame)
{
    if (layout->frame_owner != NONE && UNLIKELY(frame[layout->frame_owner] >= FIRST_INTERNAL_OWNER))
        return NULL;
    if (layout->minor_version < 13)
        return FIELD(const char *, frame, layout->frame_code);
    const char *code =
        (const char *)(FIELD(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)REFERENCE_TAGS);
    return LIKELY(code && FIELD(const char *, code, OBJECT_TYPE) == python->code_type) ? code
                                                                                       : NULL;
}

static inline const char *caller_of(const struct layout *layout, const char *frame)
{
    return FIELD(const char *, frame, layout->frame_previous);
}

/* The first frame of the window that starts `skipped` frames from the innermost. */
static inline ALWAYS_INLINE const char *window_start(const struct interpreter *python,
                                                     const struct layout *layout, size_t skipped)
{
    const char *frame = innermost_frame(python, layout);
    for (; UNLIKELY(skipped) && frame; frame = caller_of(layout, frame))
        skipped -= code_of(python, layout, frame) != NULL;
    return frame;
}

static int byte_offset(const struct layout *layout, const char *frame, const char *code)
{
    if (layout->code_instructions != NONE)
        return (int)(FIELD(const char *, frame, layout->frame_instruction) - code -
                     layout->code_instructions);
    return FIELD(int, frame, layout->frame_instruction) * (layout->minor_version == 9 ? 1 : 2);
}

struct string {
    const char *characters;
    size_t length, width;
};

static struct string string_of(const struct layout *layout, const char *object)
{
    unsigned state = FIELD(unsigned char, object, STRING_STATE);
    if (!(state & STRING_COMPACT))
        return (struct string){"?", 1, 1};
    return (struct string){object + (state & STRING_ASCII ? layout->ascii_text : layout->wide_text),
                           FIELD(size_t, object, OBJECT_LENGTH), state >> 2 & 7};
}

static NEVER_INLINE uint64_t hash_content(uint64_t hash, const struct layout *layout,
                                          const char *frame, const char *code)
{
    struct string file = string_of(layout, FIELD(const char *, code, layout->code_file));
    const char *lines = FIELD(const char *, code, layout->code_line_table);
    size_t size = FIELD(size_t, lines, OBJECT_LENGTH);
    uint64_t place = (uint64_t)FIELD(unsigned, code, layout->code_first_line) << 32 |
                     (unsigned)byte_offset(layout, frame, code);
    hash = map_key(map_key(hash, place), FIELD(uintptr_t, code, layout->code_name) + size);
    hash = hash_bytes(hash, file.characters, file.length * file.width);
    return hash_bytes(hash, lines + BYTES_DATA,
                      size < LINE_TABLE_SAMPLE ? size : LINE_TABLE_SAMPLE);
}

/* A freed code object's address is soon reused, so the hash covers its version or its content.
 * Where there are versions, a frame's instruction pointer points into its code object. */
static inline ALWAYS_INLINE uint64_t hash_frame(uint64_t hash, const struct layout *layout,
                                                const char *frame, const char *code)
{
    uint64_t version =
        layout->code_version == NONE ? 0 : FIELD(unsigned, code, layout->code_version);
    if (UNLIKELY(!version))
        return hash_content(hash, layout, frame, code);
    return hash_word(hash, FIELD(uintptr_t, frame, layout->frame_instruction) + (version << 40));
}

/* Each frame leads to the next, so a walk would wait for one cache miss after another. But most
 * frames lie where the thread's last walk found them. */
static PER_THREAD struct {
    size_t count;
    uintptr_t frames[REMEMBERED_FRAMES];
} last_walk;

static inline ALWAYS_INLINE void prefetch_last_walk(void)
{
    for (size_t i = 0; i < last_walk.count; i++)
        prefetch_lines((const void *)last_walk.frames[i], 2);
}

static inline ALWAYS_INLINE uint64_t hash_window(const struct interpreter *python,
                                                 const struct layout *layout, size_t skipped)
{
    uint64_t hash = 0;
    size_t left = PYTHON_WINDOW, walked = 0;
    const char *frame = window_start(python, layout, skipped);
    if (frame)
        prefetch_last_walk();
    for (; frame; frame = caller_of(layout, frame)) {
        if (LIKELY(walked < REMEMBERED_FRAMES))
            last_walk.frames[walked++] = (uintptr_t)frame;
        const char *code = code_of(python, layout, frame);
        if (UNLIKELY(!code))
            continue;
        hash = hash_frame(hash, layout, frame, code);
        if (UNLIKELY(!--left))
            break;
    }
    last_walk.count = walked;
    return hash;
}

/* Every launch and every tensor pays for this walk, so where code has versions, each layout gets a
 * copy with its offsets as constants. */
static HOT_CODE NEVER_INLINE uint64_t position_in(const struct interpreter *python, size_t skipped)
{
    switch (python->layout->minor_version) {
    case 12:
        return hash_window(python, &layouts[12 - OLDEST], skipped);
    case 13:
        return hash_window(python, &layouts[13 - OLDEST], skipped);
    case 14:
        return hash_window(python, &layouts[14 - OLDEST], skipped);
    default:
        return hash_window(python, python->layout, skipped);
    }
}

HOT_CODE uint64_t python_position(size_t skipped)
{
    const struct interpreter *python = found;
    return python && LIKELY(!python->object->unloaded) ? position_in(python, skipped) : 0;
}

static void add_utf8(struct text *out, uint32_t character)
{
    /* Python keeps a path's undecodable bytes as these surrogates. */
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        text_add(out, &(char){(char)character}, 1);
        return;
    }
    unsigned following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    text_add(out, &(char){(char)(0xff80U >> following | character >> 6 * following)}, 1);
    while (following--)
        text_add(out, &(char){(char)(0x80 | (character >> 6 * following & 0x3f))}, 1);
}

static struct text to_utf8(struct string string)
{
    struct text text = {0};
    for (size_t i = 0; i < string.length; i++) {
        uint32_t character = 0;
        memcpy(&character, string.characters + i * string.width, string.width);
        add_utf8(&text, character);
    }
    return text;
}

void python_visit(size_t skipped, void (*visit)(void *context, struct python_line line),
                  void *context)
{
    const struct interpreter *python = found;
    const struct layout *layout = python->layout;
    size_t left = PYTHON_WINDOW;
    for (const char *frame = window_start(python, layout, skipped); frame && left;
         frame = caller_of(layout, frame)) {
        const char *code = code_of(python, layout, frame);
        left -= code != NULL;
        int line = code ? python->line_of(code, byte_offset(layout, frame, code)) : 0;
        if (line <= 0) /* the interpreter's own glue, such as the clean-up after __init__ */
            continue;
        struct text name = to_utf8(string_of(layout, FIELD(const char *, code, layout->code_name)));
        struct text file = to_utf8(string_of(layout, FIELD(const char *, code, layout->code_file)));
        visit(context, (struct python_line){text_string(&name), text_string(&file), (unsigned)line,
                                            FIELD(unsigned, code, layout->code_first_line)});
        text_free(&name);
        text_free(&file);
    }
}
