#include "src/stack/loaded/identity.h"

#include "src/support/hash.h"

#include <stdio.h>

static void read_build_id(struct identity *identity, struct elf_file notes, uint64_t alignment)
{
    uint64_t mask = alignment == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (uint64_t at = 0; elf_copy(notes, at, &note, sizeof note);) {
        uint64_t body = (at + sizeof note + note.n_namesz + mask) & ~mask;
        struct elf_file id = elf_part(notes, body, note.n_descsz);
        if (id.bytes && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            memcmp(notes.bytes + at + sizeof note, "GNU", 4) == 0)
            for (size_t i = 0; i < id.size && 2 * i + 2 < sizeof identity->build_id; i++)
                snprintf(identity->build_id + 2 * i, 3, "%02x", (unsigned char)id.bytes[i]);
        at = (body + note.n_descsz + mask) & ~mask;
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
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (!elf_header(file, &header))
        return false;
    struct elf_file segments = elf_part(file, header.e_phoff, header.e_phnum * sizeof segment);
    if (!segments.bytes)
        return false;
    *identity = (struct identity){.layout = hash_bytes(0, segments.bytes, segments.size)};
    for (uint64_t at = 0; elf_copy(segments, at, &segment, sizeof segment); at += sizeof segment)
        if (segment.p_type == PT_NOTE)
            read_build_id(identity, elf_part(file, segment.p_offset, segment.p_filesz),
                          segment.p_align);
    return true;
}

bool identity_equals(const struct identity *left, const struct identity *right)
{
    return strcmp(left->build_id, right->build_id) == 0 &&
           (left->build_id[0] || left->layout == right->layout);
}
