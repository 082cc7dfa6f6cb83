#include "src/stack/loaded/elf_file.h"

#include "src/support/hash.h"

#include <stdio.h>

/* NULL unless the file holds that many items, suitably aligned, at that offset. */
static const void *items_at(struct elf_file file, uint64_t offset, uint64_t count, size_t size,
                            size_t alignment)
{
    bool inside = offset <= file.size && count <= (file.size - offset) / size;
    return inside && offset % alignment == 0 ? file.bytes + offset : NULL;
}

#define ITEMS_AT(file, offset, count, type)                                                        \
    ((const type *)items_at(file, offset, count, sizeof(type), _Alignof(type)))

static void read_build_id(struct identity *identity, struct elf_file notes, uint64_t alignment)
{
    uint64_t mask = alignment == 8 ? 7 : 3;
    const Elf64_Nhdr *note;
    for (uint64_t at = 0; (note = ITEMS_AT(notes, at, 1, Elf64_Nhdr));) {
        uint64_t body = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        const unsigned char *id = ITEMS_AT(notes, body, note->n_descsz, unsigned char);
        if (id && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            memcmp(note + 1, "GNU", 4) == 0)
            for (size_t i = 0; i < note->n_descsz && 2 * i + 2 < sizeof identity->build_id; i++)
                snprintf(identity->build_id + 2 * i, 3, "%02x", id[i]);
        at = (body + note->n_descsz + mask) & ~mask;
    }
}

void identity_of_loaded(struct identity *identity, const struct dl_phdr_info *info)
{
    const Elf64_Phdr *segments = info->dlpi_phdr;
    *identity =
        (struct identity){.layout = hash_bytes(0, segments, info->dlpi_phnum * sizeof *segments)};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const char *start = (const char *)(info->dlpi_addr + segments[i].p_vaddr);
        if (segments[i].p_type == PT_NOTE)
            read_build_id(identity, (struct elf_file){start, segments[i].p_memsz},
                          segments[i].p_align);
    }
}

bool identity_of_file(struct identity *identity, struct elf_file file)
{
    const Elf64_Ehdr *header = ITEMS_AT(file, 0, 1, Elf64_Ehdr);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    const Elf64_Phdr *segments = ITEMS_AT(file, header->e_phoff, header->e_phnum, Elf64_Phdr);
    if (!segments)
        return false;
    *identity =
        (struct identity){.layout = hash_bytes(0, segments, header->e_phnum * sizeof *segments)};
    for (size_t i = 0; i < header->e_phnum; i++) {
        const char *start = ITEMS_AT(file, segments[i].p_offset, segments[i].p_filesz, char);
        if (segments[i].p_type == PT_NOTE && start && segments[i].p_offset % 4 == 0)
            read_build_id(identity, (struct elf_file){start, segments[i].p_filesz},
                          segments[i].p_align);
    }
    return true;
}

bool identity_equals(const struct identity *left, const struct identity *right)
{
    return strcmp(left->build_id, right->build_id) == 0 &&
           (left->build_id[0] || left->layout == right->layout);
}

static const Elf64_Shdr *section_numbered(struct elf_file file, size_t number)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.bytes;
    const Elf64_Shdr *sections = ITEMS_AT(file, header->e_shoff, header->e_shnum, Elf64_Shdr);
    return sections && number < header->e_shnum ? &sections[number] : NULL;
}

static const char *string_in(struct elf_file file, const Elf64_Shdr *section, uint64_t at)
{
    const char *bytes = section ? ITEMS_AT(file, section->sh_offset, section->sh_size, char) : NULL;
    return bytes && at < section->sh_size && memchr(bytes + at, 0, section->sh_size - at)
               ? bytes + at
               : NULL;
}

static const Elf64_Shdr *section_named(struct elf_file file, const char *wanted)
{
    const Elf64_Shdr *names = section_numbered(file, ((const Elf64_Ehdr *)file.bytes)->e_shstrndx);
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = section_numbered(file, i)); i++) {
        const char *name = string_in(file, names, section->sh_name);
        if (name && section->sh_type != SHT_NOBITS && strcmp(name, wanted) == 0)
            return section;
    }
    return NULL;
}

struct symbol_table {
    const Elf64_Sym *symbols;
    size_t count;
    const Elf64_Shdr *names;
};

static struct symbol_table symbol_table(struct elf_file file)
{
    const Elf64_Shdr *section = section_named(file, ".symtab");
    if (!section && !(section = section_named(file, ".dynsym")))
        return (struct symbol_table){0};
    size_t count = section->sh_size / sizeof(Elf64_Sym);
    const Elf64_Sym *symbols = ITEMS_AT(file, section->sh_offset, count, Elf64_Sym);
    return (struct symbol_table){symbols, symbols ? count : 0,
                                 section_numbered(file, section->sh_link)};
}

static bool is_function(const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}

const char *elf_function_at(struct elf_file file, uint64_t address, uint64_t *start)
{
    struct symbol_table table = symbol_table(file);
    /* Backwards, because global names come last and are the better ones among aliases. */
    for (size_t i = table.count; i--;) {
        const Elf64_Sym *symbol = &table.symbols[i];
        if (address - symbol->st_value >= symbol->st_size || !is_function(symbol))
            continue;
        const char *name = string_in(file, table.names, symbol->st_name);
        if (name && *name) {
            *start = symbol->st_value;
            return name;
        }
    }
    return NULL;
}

bool elf_defines_function(struct elf_file file, const char *name)
{
    struct symbol_table table = symbol_table(file);
    for (size_t i = table.count; i--;) {
        const Elf64_Sym *symbol = &table.symbols[i];
        const char *own =
            is_function(symbol) ? string_in(file, table.names, symbol->st_name) : NULL;
        if (own && strcmp(own, name) == 0)
            return true;
    }
    return false;
}

bool elf_has_section(struct elf_file file, const char *name)
{
    return section_named(file, name);
}

const char *elf_debug_link(struct elf_file file)
{
    return string_in(file, section_named(file, ".gnu_debuglink"), 0);
}
