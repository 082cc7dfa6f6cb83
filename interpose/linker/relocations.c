#include "interpose/linker/relocations.h"

#include "src/finding/names.h"

#include <sys/mman.h>
#include <unistd.h>

static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *object)
{
    static const ElfW(Dyn) empty = {.d_tag = DT_NULL};
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    return &empty;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = dynamic_section(object); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the load address to these entries, unless the dynamic section is read-only. */
void *relocations_table(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(object, tag);
    return (void *)(value && value < object->dlpi_addr ? value + object->dlpi_addr : value);
}

bool relocations_need(const struct dl_phdr_info *object, const char *prefix)
{
    const char *names = relocations_table(object, DT_STRTAB);
    for (const ElfW(Dyn) *entry = dynamic_section(object); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && starts_with(path_base(names + entry->d_un.d_val), prefix))
            return true;
    return false;
}

static void visit_table(const struct dl_phdr_info *object, ElfW(Sxword) table_tag,
                        ElfW(Sxword) size_tag, slot_visitor *visit, void *context)
{
    const ElfW(Rela) *table = relocations_table(object, table_tag);
    const ElfW(Sym) *symbols = relocations_table(object, DT_SYMTAB);
    const char *names = relocations_table(object, DT_STRTAB);
    size_t count = table ? dynamic_value(object, size_tag) / sizeof *table : 0;
    /* The relative relocations come first. They name no symbol, and may number a million. */
    for (size_t i = table_tag == DT_RELA ? dynamic_value(object, DT_RELACOUNT) : 0; i < count;
         i++) {
        uintptr_t slot = object->dlpi_addr + table[i].r_offset;
        size_t symbol = ELF64_R_SYM(table[i].r_info);
        if (symbol && !table[i].r_addend && slot % sizeof slot == 0)
            visit(context, object, (uintptr_t *)slot, names + symbols[symbol].st_name);
    }
}

void relocations_visit(const struct dl_phdr_info *object, slot_visitor *visit, void *context)
{
    visit_table(object, DT_JMPREL, DT_PLTRELSZ, visit, context);
    visit_table(object, DT_RELA, DT_RELASZ, visit, context);
}

/* The protection that the dynamic linker left on one of the object's pages. */
static int protection_of(const struct dl_phdr_info *object, uintptr_t page, uintptr_t page_size)
{
    int protection = PROT_READ;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (page < start - start % page_size || page >= end)
            continue;
        if (segment->p_type == PT_GNU_RELRO && page + page_size <= end)
            return PROT_READ;
        if (segment->p_type == PT_LOAD)
            protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

void relocations_overwrite(const struct dl_phdr_info *object, uintptr_t *word, uintptr_t value)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    uintptr_t page = (uintptr_t)word - (uintptr_t)word % page_size;
    int protection = protection_of(object, page, page_size);
    if (mprotect((void *)page, page_size, protection | PROT_WRITE) != 0)
        return;
    __atomic_store_n(word, value, __ATOMIC_RELAXED);
    mprotect((void *)page, page_size, protection);
}
