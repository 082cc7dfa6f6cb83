/* An object calls libc through a slot that the dynamic linker fills from libc's symbol table. So
 * two edits cover every call: the slots that are already filled, and the symbol table itself. */
#include "interpose/intrusive/guard/rebind.h"

#include "interpose/linker/loader.h"
#include "interpose/linker/relocations.h"
#include "src/support/common.h"

#include <dlfcn.h>
#include <stdint.h>

/* Before glibc 2.34, libpthread had its own read, write, sigaction and others. */
static const char *const libraries[] = {"libc.so.6", "libpthread.so.0"};

/* The replacements for one library's functions. */
struct rebinding {
    const struct replacement *replacements;
    size_t count;
    const uintptr_t *addresses; /* of each function in the library, or 0 */
    uintptr_t lowest, highest;
    const struct link_map *library;
};

static struct {
    uintptr_t start, end;
} library_code[COUNT_OF(libraries)];
static size_t library_count;

static uintptr_t replacement_for(const struct rebinding *rebinding, uintptr_t address)
{
    if (address < rebinding->lowest || address > rebinding->highest)
        return 0;
    for (size_t i = 0; i < rebinding->count; i++)
        if (rebinding->addresses[i] == address)
            return (uintptr_t)rebinding->replacements[i].function;
    return 0;
}

static void rebind_slot(void *rebinding, const struct dl_phdr_info *object, uintptr_t *slot,
                        const char *symbol)
{
    (void)symbol;
    uintptr_t function = replacement_for(rebinding, *slot);
    if (function)
        relocations_overwrite(object, slot, function);
}

/* Goes by address, so that aliases such as pread and pread64 change together. The dynamic section
 * does not give the table's size, but the linker puts the names right behind it. */
static void rebind_symbols(const struct rebinding *rebinding, const struct dl_phdr_info *library)
{
    ElfW(Sym) *end = relocations_table(library, DT_STRTAB);
    for (ElfW(Sym) *symbol = relocations_table(library, DT_SYMTAB); symbol < end; symbol++) {
        uintptr_t function = replacement_for(rebinding, library->dlpi_addr + symbol->st_value);
        if (function && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            relocations_overwrite(library, &symbol->st_value, function - library->dlpi_addr);
    }
}

/* libc's data holds the tables through which each sort of FILE reads and writes. */
static void rebind_own_data(struct rebinding *rebinding, const struct dl_phdr_info *library)
{
    for (const ElfW(Phdr) *segment = library->dlpi_phdr;
         segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
        uintptr_t start = library->dlpi_addr + segment->p_vaddr, end = start + segment->p_filesz;
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_flags & PF_X) {
            library_code[library_count].start = start;
            library_code[library_count].end = end;
        }
        for (uintptr_t *slot = (uintptr_t *)(start - start % sizeof *slot);
             (segment->p_flags & PF_W) && (uintptr_t)(slot + 1) <= end; slot++)
            rebind_slot(rebinding, library, slot, NULL);
    }
}

static int rebind_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct rebinding *rebinding = context;
    (void)size;
    if (object->dlpi_addr == loader_own_object()->l_addr)
        return 0;
    if (object->dlpi_addr == rebinding->library->l_addr) {
        rebind_symbols(rebinding, object);
        rebind_own_data(rebinding, object);
    }
    relocations_visit(object, rebind_slot, rebinding);
    return 0;
}

static void rebind_library(void *library, const struct replacement *replacements, size_t count)
{
    uintptr_t addresses[count];
    struct rebinding rebinding = {replacements, count, addresses, .lowest = UINTPTR_MAX};
    if (dlinfo(library, RTLD_DI_LINKMAP, &rebinding.library) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        void *function = loader_symbol(library, replacements[i].name, NULL);
        addresses[i] = loader_object(function) == rebinding.library ? (uintptr_t)function : 0;
        if (!addresses[i])
            continue;
        if (!*replacements[i].original)
            *replacements[i].original = function;
        rebinding.lowest = addresses[i] < rebinding.lowest ? addresses[i] : rebinding.lowest;
        rebinding.highest = addresses[i] > rebinding.highest ? addresses[i] : rebinding.highest;
    }
    dl_iterate_phdr(rebind_object, &rebinding);
}

void rebind(const struct replacement *replacements, size_t count)
{
    for (library_count = 0; library_count < COUNT_OF(libraries); library_count++) {
        void *library = loader_next()->dlopen(libraries[library_count], RTLD_LAZY | RTLD_NOLOAD);
        if (library)
            rebind_library(library, replacements, count);
    }
}

bool rebind_is_libc_code(uintptr_t address)
{
    for (size_t i = 0; i < library_count; i++)
        if (library_code[i].start <= address && address < library_code[i].end)
            return true;
    return false;
}
