/* Uses libdw's core and not libdwfl, which would ask debuginfod servers for missing files. */
#include "src/stack/names/debug_info.h"

#include "src/stack/loaded/library.h"
#include "src/support/dlerror_guard.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBDW_FUNCTIONS(X)                                                                         \
    X(elf_version);                                                                                \
    X(elf_memory);                                                                                 \
    X(elf_end);                                                                                    \
    X(dwarf_begin_elf);                                                                            \
    X(dwarf_end);                                                                                  \
    X(dwarf_getelf);                                                                               \
    X(dwarf_addrdie);                                                                              \
    X(dwarf_nextcu);                                                                               \
    X(dwarf_offdie);                                                                               \
    X(dwarf_haspc);                                                                                \
    X(dwarf_child);                                                                                \
    X(dwarf_siblingof);                                                                            \
    X(dwarf_tag);                                                                                  \
    X(dwarf_attr_integrate);                                                                       \
    X(dwarf_formstring);                                                                           \
    X(dwarf_formudata);                                                                            \
    X(dwarf_getsrc_die);                                                                           \
    X(dwarf_linesrc);                                                                              \
    X(dwarf_lineno);                                                                               \
    X(dwarf_getsrcfiles);                                                                          \
    X(dwarf_filesrc)

#define DECLARE(name) __typeof__(name) *name
struct libdw {
    LIBDW_FUNCTIONS(DECLARE);
};

static const struct libdw *_Atomic libdw; /* NULL unless all its functions were found */

enum { NESTING_LIMIT = 256 };

static void *look_up_one(void *library, const char *name, bool *complete)
{
    void *function = dlsym(library, name);
    *complete &= function != NULL;
    return function;
}

static void look_up(void *library)
{
    struct libdw *found = malloc(sizeof *found);
    if (!found)
        return;
    bool complete = true;
#define LOOK_UP(name) found->name = (__typeof__(name) *)look_up_one(library, #name, &complete)
    LIBDW_FUNCTIONS(LOOK_UP);
    const struct libdw *none = NULL;
    if (!complete || !atomic_compare_exchange_strong(&libdw, &none, found))
        free(found);
}

void debug_info_load(void)
{
    /* Threads that race here each load it, since one that waited could deadlock with the linker. */
    static atomic_bool tried;
    if (tried)
        return;
    dlerror_guard_begin();
    void *library = library_open("libdw.so.1");
    if (library)
        look_up(library);
    dlerror_guard_end();
    tried = true;
}

struct Dwarf *debug_info_open(struct elf_file file)
{
    if (!libdw || !elf_has_section(file, ".debug_info"))
        return NULL;
    libdw->elf_version(EV_CURRENT);
    Elf *elf = libdw->elf_memory((char *)file.bytes, file.size);
    Dwarf *debug_info = elf ? libdw->dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (elf && !debug_info)
        libdw->elf_end(elf);
    return debug_info;
}

void debug_info_close(struct Dwarf *debug_info)
{
    if (!debug_info)
        return;
    Elf *elf = libdw->dwarf_getelf(debug_info);
    libdw->dwarf_end(debug_info);
    libdw->elf_end(elf);
}

static bool find_unit(Dwarf *debug_info, uint64_t address, Dwarf_Die *unit)
{
    if (libdw->dwarf_addrdie(debug_info, address, unit) && libdw->dwarf_haspc(unit, address) > 0)
        return true;
    /* Clang writes no index of addresses. */
    size_t header;
    for (Dwarf_Off at = 0, next;
         libdw->dwarf_nextcu(debug_info, at, &next, &header, NULL, NULL, NULL) == 0; at = next)
        if (libdw->dwarf_offdie(debug_info, at + header, unit) &&
            libdw->dwarf_haspc(unit, address) > 0)
            return true;
    return false;
}

/* The functions around an address, outermost first. */
struct nest {
    uint64_t address;
    Dwarf_Die functions[INLINE_DEPTH];
    size_t count;
};

/* Until a function is found, looks everywhere: a lambda is described inside its parent function,
 * which does not hold its code. */
static void search(Dwarf_Die *parent, struct nest *nest, unsigned depth)
{
    Dwarf_Die die;
    if (depth == NESTING_LIMIT || libdw->dwarf_child(parent, &die) != 0)
        return;
    size_t before = nest->count;
    do {
        int tag = libdw->dwarf_tag(&die);
        bool function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool holds = (function || tag == DW_TAG_lexical_block) &&
                     libdw->dwarf_haspc(&die, nest->address) > 0;
        if (holds && function && nest->count < INLINE_DEPTH)
            nest->functions[nest->count++] = die;
        if (holds || !nest->count)
            search(&die, nest, depth + 1);
    } while (nest->count == before && libdw->dwarf_siblingof(&die, &die) == 0);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return libdw->dwarf_formstring(libdw->dwarf_attr_integrate(die, name, &attribute));
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return libdw->dwarf_formudata(libdw->dwarf_attr_integrate(die, name, &attribute), number) == 0;
}

static const char *function_name(Dwarf_Die *function)
{
    const char *name = string_attribute(function, DW_AT_linkage_name);
    if (!name)
        name = string_attribute(function, DW_AT_MIPS_linkage_name);
    return name ? name : string_attribute(function, DW_AT_name);
}

static const char *absolute_name(Dwarf_Die *unit, const char *file)
{
    if (!file)
        return NULL;
    const char *folder = string_attribute(unit, DW_AT_comp_dir);
    if (*file == '/' || !folder || *folder != '/')
        return strdup(file);
    while (strncmp(file, "./", 2) == 0)
        file += 2;
    char *joined;
    return asprintf(&joined, "%s/%s", folder, file) < 0 ? NULL : joined;
}

static void locate_address(Dwarf_Die *unit, uint64_t address, struct source_frame *frame)
{
    Dwarf_Line *line = libdw->dwarf_getsrc_die(unit, address);
    int number;
    if (!line || libdw->dwarf_lineno(line, &number) != 0)
        return;
    frame->file = absolute_name(unit, libdw->dwarf_linesrc(line, NULL, NULL));
    frame->line = (unsigned)number;
}

static void locate_inlined_call(Dwarf_Die *unit, Dwarf_Die *callee, struct source_frame *frame)
{
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (!number_attribute(callee, DW_AT_call_file, &file) ||
        !number_attribute(callee, DW_AT_call_line, &line) ||
        libdw->dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return;
    frame->file = absolute_name(unit, libdw->dwarf_filesrc(files, file, NULL, NULL));
    frame->line = (unsigned)line;
}

size_t debug_info_frames(struct Dwarf *debug_info, uint64_t address,
                         struct source_frame frames[INLINE_DEPTH])
{
    Dwarf_Die unit;
    if (!find_unit(debug_info, address, &unit))
        return 0;
    struct nest nest = {.address = address};
    search(&unit, &nest, 0);
    locate_address(&unit, address, &frames[0]);
    for (size_t i = 0; i < nest.count; i++) {
        Dwarf_Die *function = &nest.functions[nest.count - 1 - i];
        frames[i].function = function_name(function);
        Dwarf_Word first_line;
        if (number_attribute(function, DW_AT_decl_line, &first_line))
            frames[i].function_line = (unsigned)first_line;
        if (i + 1 < nest.count)
            locate_inlined_call(&unit, function, &frames[i + 1]);
    }
    return nest.count ? nest.count : 1;
}
