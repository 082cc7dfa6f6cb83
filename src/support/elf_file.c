#include "src/support/elf_file.h"

#include <string.h>

struct elf_file elf_part(struct elf_file file, uint64_t offset, uint64_t size)
{
    bool inside = file.bytes && offset <= file.size && size <= file.size - offset;
    return inside ? (struct elf_file){file.bytes + offset, size} : (struct elf_file){0};
}

bool elf_copy(struct elf_file file, uint64_t offset, void *item, size_t size)
{
    const char *bytes = elf_part(file, offset, size).bytes;
    if (bytes)
        memcpy(item, bytes, size);
    return bytes;
}

bool elf_header(struct elf_file file, Elf64_Ehdr *header)
{
    return elf_copy(file, 0, header, sizeof *header) &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64;
}

bool elf_section(struct elf_file file, size_t number, Elf64_Shdr *section)
{
    Elf64_Ehdr header;
    return elf_header(file, &header) &&
           elf_copy(elf_part(file, header.e_shoff, header.e_shnum * sizeof *section),
                    number * sizeof *section, section, sizeof *section);
}

struct elf_file elf_section_content(struct elf_file file, size_t number, uint32_t type)
{
    Elf64_Shdr section;
    return elf_section(file, number, &section) && section.sh_type == type
               ? elf_part(file, section.sh_offset, section.sh_size)
               : (struct elf_file){0};
}

struct elf_symbols elf_symbols(struct elf_file file, uint32_t type)
{
    Elf64_Shdr section;
    for (size_t i = 0; elf_section(file, i, &section); i++) {
        if (section.sh_type != type)
            continue;
        struct elf_file entries = elf_part(file, section.sh_offset, section.sh_size);
        return (struct elf_symbols){entries, elf_section_content(file, section.sh_link, SHT_STRTAB),
                                    entries.size / sizeof(Elf64_Sym)};
    }
    return (struct elf_symbols){0};
}

Elf64_Sym elf_symbol(const struct elf_symbols *table, size_t index)
{
    Elf64_Sym symbol;
    memcpy(&symbol, table->entries.bytes + index * sizeof symbol, sizeof symbol);
    return symbol;
}

const char *elf_string(struct elf_file strings, uint64_t offset)
{
    return offset < strings.size && memchr(strings.bytes + offset, 0, strings.size - offset)
               ? strings.bytes + offset
               : NULL;
}

static struct elf_symbols fullest_symbols(struct elf_file file)
{
    struct elf_symbols table = elf_symbols(file, SHT_SYMTAB);
    return table.count ? table : elf_symbols(file, SHT_DYNSYM);
}

/* NULL unless the symbol is a function that this file defines. */
static const char *function_name(const struct elf_symbols *table, Elf64_Sym symbol)
{
    bool defined = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF;
    return defined ? elf_string(table->names, symbol.st_name) : NULL;
}

const char *elf_function_at(struct elf_file file, uint64_t address, uint64_t *start)
{
    struct elf_symbols table = fullest_symbols(file);
    /* Backwards, because global names come last and are the better ones among aliases. */
    for (size_t i = table.count; i--;) {
        Elf64_Sym symbol = elf_symbol(&table, i);
        const char *name =
            address - symbol.st_value < symbol.st_size ? function_name(&table, symbol) : NULL;
        if (name && *name) {
            *start = symbol.st_value;
            return name;
        }
    }
    return NULL;
}

bool elf_defines_function(struct elf_file file, const char *name)
{
    struct elf_symbols table = fullest_symbols(file);
    for (size_t i = table.count; i--;) {
        const char *own = function_name(&table, elf_symbol(&table, i));
        if (own && strcmp(own, name) == 0)
            return true;
    }
    return false;
}

/* A debug file lists the sections that were left in the stripped file as SHT_NOBITS. */
static bool section_named(struct elf_file file, const char *wanted, Elf64_Shdr *section)
{
    Elf64_Ehdr header;
    if (!elf_header(file, &header))
        return false;
    struct elf_file names = elf_section_content(file, header.e_shstrndx, SHT_STRTAB);
    for (size_t i = 0; elf_section(file, i, section); i++) {
        const char *name = elf_string(names, section->sh_name);
        if (name && section->sh_type != SHT_NOBITS && strcmp(name, wanted) == 0)
            return true;
    }
    return false;
}

bool elf_has_section(struct elf_file file, const char *name)
{
    return section_named(file, name, &(Elf64_Shdr){0});
}

const char *elf_debug_link(struct elf_file file)
{
    Elf64_Shdr section;
    return section_named(file, ".gnu_debuglink", &section)
               ? elf_string(elf_part(file, section.sh_offset, section.sh_size), 0)
               : NULL;
}
