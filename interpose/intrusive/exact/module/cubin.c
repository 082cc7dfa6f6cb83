/* NVIDIA does not document its instruction encoding. The numbers here are what nvcc emits for
 * sm_75 to sm_120, and the tests check them against the compiler at hand. */
#include "interpose/intrusive/exact/module/cubin.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { OPCODE_MASK = 0x1ff, SYMBOL_IS_KERNEL = 0x10, FIRST_WIDE_ARCHITECTURE = 70 };

struct reader {
    const unsigned char *image;
    size_t size;
    Elf64_Ehdr header;
    unsigned architecture;
    bool sees_bulk_copies;
    struct cubin *cubin;
};

struct instruction {
    uint64_t low, high;
};

static bool inside(const struct reader *reader, uint64_t offset, uint64_t size)
{
    return offset <= reader->size && size <= reader->size - offset;
}

static bool read_header(struct reader *reader)
{
    Elf64_Ehdr *header = &reader->header;
    if (!reader->image || reader->size < sizeof *header)
        return false;
    memcpy(header, reader->image, sizeof *header);
    reader->architecture = header->e_flags >> (header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_CUDA &&
           reader->architecture >= FIRST_WIDE_ARCHITECTURE && header->e_shnum > 0 &&
           inside(reader, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
}

/* False unless the section exists, has that type and lies within the image. */
static bool read_section(const struct reader *reader, size_t index, uint32_t type,
                         Elf64_Shdr *section)
{
    if (index >= reader->header.e_shnum)
        return false;
    memcpy(section, reader->image + reader->header.e_shoff + index * sizeof *section,
           sizeof *section);
    return section->sh_type == type && inside(reader, section->sh_offset, section->sh_size);
}

static const char *read_string(const struct reader *reader, const Elf64_Shdr *table, size_t offset)
{
    if (offset >= table->sh_size)
        return NULL;
    const char *string = (const char *)reader->image + table->sh_offset + offset;
    return memchr(string, 0, table->sh_size - offset) ? string : NULL;
}

static struct instruction instruction_at(const struct reader *reader, const Elf64_Shdr *code,
                                         size_t index)
{
    struct instruction instruction;
    memcpy(&instruction, reader->image + code->sh_offset + index * sizeof instruction,
           sizeof instruction);
    return instruction;
}

static enum gap instruction_gap(const struct reader *reader, struct instruction instruction)
{
    switch (instruction.low & OPCODE_MASK) {
    case 0x160 ... 0x161: /* TEX */
    case 0x163 ... 0x164: /* TLD4 */
    case 0x166 ... 0x167: /* TLD */
    case 0x16c ... 0x16d: /* TXD */
    case 0x198 ... 0x19f: /* SULD, SUST, SURED */
        return GAP_TEXTURE;
    case 0x1a4:
        return reader->architecture >= 90 ? GAP_MULTICAST : GAP_NONE;
    case 0x1b4 ... 0x1b6: /* UTMALDG, UTMASTG, UTMAREDG */
        return reader->architecture >= 90 ? GAP_TENSOR_COPY : GAP_NONE;
    case 0x1ba ... 0x1bb: /* UBLKCP, UBLKRED */
        return reader->architecture >= 90 && !reader->sees_bulk_copies ? GAP_BULK_COPY : GAP_NONE;
    default:
        return GAP_NONE;
    }
}

/* A load or store that is "strong" across the device or the system: volatile, or cuda::atomic's. */
static bool is_atomic(const struct reader *reader, struct instruction instruction)
{
    enum { LD = 0x180, LDG = 0x181, ST = 0x185, STG = 0x186 };
    uint64_t opcode = instruction.low & OPCODE_MASK;
    if (opcode != LD && opcode != LDG && opcode != ST && opcode != STG)
        return false;
    uint64_t order = instruction.high >> 13 & 0xf;
    return order == 0xa || order == (reader->architecture < 80 ? 0xb : 0x7);
}

/* Returns NULL if memory runs out. */
static struct kernel_code *read_code(const struct reader *reader, const Elf64_Shdr *section)
{
    size_t length = section->sh_size / INSTRUCTION_BYTES, atomic_count = 0;
    enum gap gap = GAP_NONE;
    for (size_t i = 0; i < length && !gap; i++) {
        struct instruction instruction = instruction_at(reader, section, i);
        gap = instruction_gap(reader, instruction);
        atomic_count += is_atomic(reader, instruction);
    }
    struct kernel_code *code = calloc(1, sizeof *code + atomic_count * sizeof(uint32_t));
    if (!code)
        return NULL;
    code->gap = gap;
    for (size_t i = 0; code->atomic_count < atomic_count; i++)
        if (is_atomic(reader, instruction_at(reader, section, i)))
            code->atomic_offsets[code->atomic_count++] = (uint32_t)(i * INSTRUCTION_BYTES);
    return code;
}

/* A function that starts a section of its own is a kernel, or was compiled separately and may be
 * called by any kernel. Others lie within their kernel's section. */
static enum gap read_function(const struct reader *reader, const Elf64_Sym *symbol,
                              const char *name)
{
    if (symbol->st_shndx == SHN_UNDEF)
        return strstr(name, "Launch") ? GAP_DEVICE_LAUNCH : GAP_NONE;
    if (symbol->st_value != 0)
        return GAP_NONE;
    Elf64_Shdr section;
    if (!read_section(reader, symbol->st_shndx, SHT_PROGBITS, &section))
        return GAP_UNREADABLE;
    struct kernel_code *code = read_code(reader, &section);
    if (!code)
        return GAP_HOST_MEMORY;

    enum gap module_gap = GAP_NONE;
    if (!(symbol->st_other & SYMBOL_IS_KERNEL)) {
        module_gap = !code->gap && code->atomic_count ? GAP_LINKED_ATOMICS : code->gap;
    } else if (!cubin_kernel(reader->cubin, name)) {
        if (map_put(&reader->cubin->kernels, cubin_key(name), code))
            return GAP_NONE;
        module_gap = GAP_HOST_MEMORY;
    }
    free(code);
    return module_gap;
}

static enum gap read_symbols(const struct reader *reader, const Elf64_Shdr *symbols)
{
    Elf64_Shdr names;
    if (!read_section(reader, symbols->sh_link, SHT_STRTAB, &names))
        return GAP_UNREADABLE;
    enum gap gap = GAP_NONE;
    for (size_t i = 0; i < symbols->sh_size / sizeof(Elf64_Sym) && !gap; i++) {
        Elf64_Sym symbol;
        memcpy(&symbol, reader->image + symbols->sh_offset + i * sizeof symbol, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        const char *name = read_string(reader, &names, symbol.st_name);
        gap = name ? read_function(reader, &symbol, name) : GAP_UNREADABLE;
    }
    return gap;
}

static enum gap read_module(struct reader *reader)
{
    if (!read_header(reader))
        return GAP_UNREADABLE;
    Elf64_Shdr symbols;
    for (size_t i = 0; i < reader->header.e_shnum; i++)
        if (read_section(reader, i, SHT_SYMTAB, &symbols))
            return read_symbols(reader, &symbols);
    return GAP_UNREADABLE;
}

struct cubin *cubin_read(const void *image, size_t size, bool sees_bulk_copies)
{
    struct reader reader = {.image = image,
                            .size = size,
                            .sees_bulk_copies = sees_bulk_copies,
                            .cubin = calloc(1, sizeof(struct cubin))};
    if (reader.cubin)
        reader.cubin->gap = read_module(&reader);
    return reader.cubin;
}

struct kernel_code *cubin_kernel(const struct cubin *cubin, const char *name)
{
    return map_get(&cubin->kernels, cubin_key(name));
}

void cubin_free(struct cubin *cubin)
{
    if (!cubin)
        return;
    size_t cursor = 0;
    for (void *code; (code = map_next(&cubin->kernels, &cursor));)
        free(code);
    map_free(&cubin->kernels);
    free(cubin);
}
