/* The little of ELF that is needed where libdw is missing. Checks every offset it reads. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Tells whether a file is the one that was loaded. */
struct identity {
    char build_id[2 * 32 + 1]; /* hex; empty if it has none */
    uint64_t layout;           /* a hash of the program headers */
};

struct elf_file {
    const char *bytes;
    size_t size;
};

void identity_of_loaded(struct identity *identity, const struct dl_phdr_info *info);

/* Returns false if this is not a 64-bit ELF file. Call it before the functions below. */
bool identity_of_file(struct identity *identity, struct elf_file file);

/* By build id where there is one, so that a stripped file and its debug file are equal. */
bool identity_equals(const struct identity *left, const struct identity *right);

/* The function that holds `address`, from .symtab or else .dynsym; or NULL. */
const char *elf_function_at(struct elf_file file, uint64_t address, uint64_t *start);

bool elf_defines_function(struct elf_file file, const char *name);
bool elf_has_section(struct elf_file file, const char *name);

/* The debug file's name from .gnu_debuglink, or NULL. */
const char *elf_debug_link(struct elf_file file);
