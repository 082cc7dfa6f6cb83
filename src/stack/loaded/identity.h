/* Tells whether a file on disk is the object that was loaded. */
#pragma once

#include "src/support/elf_file.h"

#include <link.h>

struct identity {
    char build_id[2 * 32 + 1]; /* hex; empty if it has none */
    uint64_t layout;           /* a hash of the program headers */
};

void identity_of_loaded(struct identity *identity, const struct dl_phdr_info *info);

/* Returns false if this is not a 64-bit ELF file. */
bool identity_of_file(struct identity *identity, struct elf_file file);

/* By build id where there is one, so that a stripped file and its debug file are equal. */
bool identity_equals(const struct identity *left, const struct identity *right);
