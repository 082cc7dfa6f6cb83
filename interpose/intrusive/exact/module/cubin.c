#include "interpose/intrusive/exact/module/cubin.h"

#include "src/support/elf_file.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SYMBOL_IS_KERNEL = 0x10, FIRST_WIDE_ARCHITECTURE = 70 };

struct reader {
    struct elf_file file;
    unsigned architecture;
    bool sees_bulk_copies;
    struct cubin *cubin;
};

struct tensor_code {
    struct instruction *code; /* owned; NULL once `copies` are traced */
    size_t length;
    unsigned architecture;
    struct tensor_copies copies;
};

static struct instruction instruction_at(struct elf_file code, size_t index)
{
    struct instruction instruction;
    memcpy(&instruction, code.bytes + index * sizeof instruction, sizeof instruction);
    return instruction;
}

static enum gap instruction_gap(const struct reader *reader, struct instruction instruction)
{
    switch (opcode_of(instruction)) {
    case 0x160 ... 0x161: /* TEX */
    case 0x163 ... 0x164: /* TLD4 */
    case 0x166 ... 0x167: /* TLD */
    case 0x16c ... 0x16d: /* TXD */
    case 0x198 ... 0x19f: /* SULD, SUST, SURED */
        return GAP_TEXTURE;
    case 0x177 ... 0x178: /* USTGR, UREDGR */
        return reader->architecture >= 100 ? GAP_ASYNC_STORE : GAP_NONE;
    case 0x1a4: /* LDGMC */
        return reader->architecture >= 90 ? GAP_MULTICAST : GAP_NONE;
    case UTMALDG ... UTMAREDG:
        return reader->architecture >= 90 ? GAP_TENSOR_COPY : GAP_NONE;
    case 0x1ba ... 0x1bb: /* UBLKCP, UBLKRED */
        return reader->architecture >= 90 && !reader->sees_bulk_copies ? GAP_BULK_COPY : GAP_NONE;
    default:
        return GAP_NONE;
    }
}

/* A load or store that is "strong" across the device or the system: volatile, cuda::atomic's, or
 * one of memory-mapped I/O. */
static bool is_atomic(const struct reader *reader, struct instruction instruction)
{
    enum { LDG_256 = 0x17e, STG_256, LD, LDG, ST = 0x185, STG };
    unsigned opcode = opcode_of(instruction), order = instruction.high >> 13 & 0xf;
    bool is_wide = reader->architecture >= 100 && (opcode == LDG_256 || opcode == STG_256);
    if (opcode != LD && opcode != LDG && opcode != ST && opcode != STG && !is_wide)
        return false;
    if (reader->architecture < 80)
        return order == 0xa || order == 0xb || order == 0xe || order == 0xf;
    return order == 0x7 || order == 0x8 || order == 0xa || order == 0xc;
}

static struct tensor_code *keep_tensor_code(const struct reader *reader, struct elf_file section)
{
    struct tensor_code *tensors = malloc(sizeof *tensors);
    struct instruction *code = tensors ? malloc(section.size) : NULL;
    if (!code) {
        free(tensors);
        return NULL;
    }
    tensors->code = memcpy(code, section.bytes, section.size);
    tensors->length = section.size / INSTRUCTION_BYTES;
    tensors->architecture = reader->architecture;
    return tensors;
}

static void free_code(struct kernel_code *code)
{
    if (code->tensors)
        free(code->tensors->code);
    free(code->tensors);
    free(code);
}

/* Returns NULL if memory runs out. A surface is an array, which no pointer reaches, so a write to
 * one hides nothing that another access could meet. */
static struct kernel_code *read_code(const struct reader *reader, struct elf_file section)
{
    size_t atomic_count = 0;
    struct kernel_code found = {0};
    bool has_tensor_copies = false;
    for (size_t i = 0; i < section.size / INSTRUCTION_BYTES; i++) {
        struct instruction instruction = instruction_at(section, i);
        enum gap gap = instruction_gap(reader, instruction);
        atomic_count += is_atomic(reader, instruction);
        if (gap == GAP_TENSOR_COPY) {
            has_tensor_copies = true;
        } else if (gap && !found.hides_writes) {
            found.gap = gap;
            found.hides_writes = gap != GAP_TEXTURE;
        }
    }
    struct kernel_code *code = malloc(sizeof *code + atomic_count * sizeof(uint32_t));
    if (!code || (has_tensor_copies && !(found.tensors = keep_tensor_code(reader, section)))) {
        free(code);
        return NULL;
    }
    *code = found;
    for (size_t i = 0; code->atomic_count < atomic_count; i++)
        if (is_atomic(reader, instruction_at(section, i)))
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
    struct elf_file section = elf_section_content(reader->file, symbol->st_shndx, SHT_PROGBITS);
    if (!section.bytes)
        return GAP_UNREADABLE;
    if (reader->cubin->gap)
        section.size = 0; /* only the kernels' names are still of use */
    struct kernel_code *code = read_code(reader, section);
    if (!code)
        return GAP_HOST_MEMORY;

    enum gap module_gap = GAP_NONE;
    if (!(symbol->st_other & SYMBOL_IS_KERNEL)) {
        module_gap = code->atomic_count ? GAP_LINKED_ATOMICS
                     : code->tensors    ? GAP_TENSOR_COPY
                                        : code->gap;
    } else if (!cubin_kernel(reader->cubin, name)) {
        if (map_put(&reader->cubin->kernels, cubin_key(name), code))
            return GAP_NONE;
        module_gap = GAP_HOST_MEMORY;
    }
    free_code(code);
    return module_gap;
}

static void read_module(struct reader *reader)
{
    struct cubin *cubin = reader->cubin;
    struct elf_symbols symbols = elf_symbols(reader->file, SHT_SYMTAB);
    Elf64_Ehdr header;
    if (elf_header(reader->file, &header) && header.e_machine == EM_CUDA)
        reader->architecture =
            header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
    if (reader->architecture < FIRST_WIDE_ARCHITECTURE || !symbols.count)
        cubin->gap = GAP_UNREADABLE;
    for (size_t i = 0; i < symbols.count; i++) {
        Elf64_Sym symbol = elf_symbol(&symbols, i);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        const char *name = elf_string(symbols.names, symbol.st_name);
        enum gap gap = name ? read_function(reader, &symbol, name) : GAP_UNREADABLE;
        cubin->gap = cubin->gap ? cubin->gap : gap;
    }
}

struct cubin *cubin_read(const void *image, size_t size, bool sees_bulk_copies)
{
    struct reader reader = {.file = {image, image ? size : 0},
                            .sees_bulk_copies = sees_bulk_copies,
                            .cubin = calloc(1, sizeof(struct cubin))};
    if (reader.cubin)
        read_module(&reader);
    return reader.cubin;
}

struct kernel_code *cubin_kernel(const struct cubin *cubin, const char *name)
{
    return map_get(&cubin->kernels, cubin_key(name));
}

const struct tensor_copies *cubin_tensor_copies(const struct kernel_code *code)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct tensor_code *tensors = code->tensors;
    if (!tensors)
        return NULL;
    pthread_mutex_lock(&lock);
    if (tensors->code)
        tensor_copies_trace(tensors->code, tensors->length, tensors->architecture,
                            &tensors->copies);
    free(tensors->code);
    tensors->code = NULL;
    pthread_mutex_unlock(&lock);
    return &tensors->copies;
}

void cubin_free(struct cubin *cubin)
{
    if (!cubin)
        return;
    size_t cursor = 0;
    for (struct kernel_code *code; (code = map_next(&cubin->kernels, &cursor));)
        free_code(code);
    map_free(&cubin->kernels);
    free(cubin);
}
