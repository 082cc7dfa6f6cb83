/* Reads 64-bit ELF in memory: the program's objects and the device's cubins. The bytes may hold
 * anything, at any alignment, so every offset is checked and every structure is copied out. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_file {
    const char *bytes;
    size_t size;
};

struct elf_symbols {
    struct elf_file entries, names;
    size_t count;
};

/* That part of the file; with NULL bytes unless all of it is there. */
struct elf_file elf_part(struct elf_file file, uint64_t offset, uint64_t size);

/* Each of these returns false if the file does not hold what is asked for. */
bool elf_copy(struct elf_file file, uint64_t offset, void *item, size_t size);
bool elf_header(struct elf_file file, Elf64_Ehdr *header);
bool elf_section(struct elf_file file, size_t number, Elf64_Shdr *section);

/* The content of the section with that number, if it has that type; else NULL bytes. */
struct elf_file elf_section_content(struct elf_file file, size_t number, uint32_t type);

/* The first table of this type, SHT_SYMTAB or SHT_DYNSYM. Its count is 0 if there is none. */
struct elf_symbols elf_symbols(struct elf_file file, uint32_t type);

/* `index` is below the table's count. */
Elf64_Sym elf_symbol(const struct elf_symbols *table, size_t index);

/* The string at that offset of a string table, or NULL. */
const char *elf_string(struct elf_file strings, uint64_t offset);

/* The function that holds `address`, from .symtab or else .dynsym; or NULL. */
const char *elf_function_at(struct elf_file file, uint64_t address, uint64_t *start);

bool elf_defines_function(struct elf_file file, const char *name);
bool elf_has_section(struct elf_file file, const char *name);

/* The debug file's name from .gnu_debuglink, or NULL. */
const char *elf_debug_link(struct elf_file file);
