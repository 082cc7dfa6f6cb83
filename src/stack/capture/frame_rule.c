/* Reads .eh_frame, as neither unwinder tells the rule that it followed. Anything unusual gives
 * BASE_UNKNOWN, and stack.c checks each rule against the unwinder before it relies on it. */
#include "src/stack/capture/frame_rule.h"

#include <dwarf.h>
#include <string.h>

#ifdef __aarch64__
enum { FRAME_POINTER = 29, RETURN_ADDRESS = 30, STACK_POINTER = 31 };
#else
enum { FRAME_POINTER = 6, STACK_POINTER = 7, RETURN_ADDRESS = 16 };
#endif

enum { REMEMBERED_ROWS = 8 };

struct reader {
    const unsigned char *at, *end;
};

struct saved_register {
    enum { UNCHANGED, UNDEFINED, NEAR_CFA, AT_FRAME_POINTER, ELSEWHERE } where;
    int64_t offset;
};

/* A row of the unwind table, cut down to the registers that matter here. */
struct row {
    enum frame_base base;
    int64_t offset;
    struct saved_register frame_pointer, return_address, stack_pointer;
};

struct machine {
    struct row row, initial, remembered[REMEMBERED_ROWS];
    size_t depth;
    uintptr_t location;
    uint64_t code_unit;
    int64_t data_unit;
    unsigned pointer_encoding;
    bool has_augmentation;
};

static uint64_t read_bytes(struct reader *in, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, in->at, size);
    in->at += size;
    return value;
}

static uint64_t read_leb(struct reader *in, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0, byte;
    do {
        byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 64);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static int64_t read_unsigned(struct reader *in)
{
    return (int64_t)read_leb(in, false);
}

static int64_t read_signed(struct reader *in)
{
    return (int64_t)read_leb(in, true);
}

/* Reads an encoded pointer's bits. Only sizes are needed, so no base is added. */
static uint64_t read_encoded(struct reader *in, unsigned encoding)
{
    static const unsigned char sizes[8] = {[DW_EH_PE_absptr] = WORD,
                                           [DW_EH_PE_udata2] = 2,
                                           [DW_EH_PE_udata4] = 4,
                                           [DW_EH_PE_udata8] = 8};
    size_t size = sizes[encoding & 7];
    return size ? read_bytes(in, size) : read_leb(in, false);
}

static struct reader read_block(struct reader *in, size_t length)
{
    struct reader block = {in->at, in->at + length};
    in->at = block.end;
    return block;
}

/* Opens a CIE or an FDE, which start with their length. */
static struct reader open_entry(const unsigned char *start)
{
    struct reader in = {start, NULL};
    return read_block(&in, read_bytes(&in, 4));
}

static struct saved_register *column(struct row *row, int64_t number)
{
    return number == FRAME_POINTER    ? &row->frame_pointer
           : number == RETURN_ADDRESS ? &row->return_address
           : number == STACK_POINTER  ? &row->stack_pointer
                                      : NULL;
}

static void save(struct machine *machine, int64_t number, struct saved_register saved)
{
    struct saved_register *slot = column(&machine->row, number);
    if (slot)
        *slot = saved;
}

static void save_near_cfa(struct machine *machine, int64_t number, int64_t units)
{
    save(machine, number, (struct saved_register){NEAR_CFA, units * machine->data_unit});
}

static void restore(struct machine *machine, int64_t number)
{
    const struct saved_register *initial = column(&machine->initial, number);
    if (initial)
        save(machine, number, *initial);
}

static enum frame_base base_for(int64_t number)
{
    return number == STACK_POINTER   ? BASE_STACK_POINTER
           : number == FRAME_POINTER ? BASE_FRAME_POINTER
                                     : BASE_UNKNOWN;
}

/* The two expressions that GCC writes for a function that realigns its stack. */
static void define_cfa_by_expression(struct row *row, struct reader expression)
{
    row->base = BASE_UNKNOWN;
    if (*expression.at++ != DW_OP_breg0 + FRAME_POINTER)
        return;
    row->offset = read_signed(&expression);
    if (expression.at + 1 == expression.end && *expression.at == DW_OP_deref)
        row->base = BASE_REALIGNED;
}

static struct saved_register saved_by_expression(struct reader expression)
{
    bool plain = expression.end - expression.at == 2 &&
                 expression.at[0] == DW_OP_breg0 + FRAME_POINTER && expression.at[1] == 0;
    return (struct saved_register){.where = plain ? AT_FRAME_POINTER : ELSEWHERE};
}

/* The instructions whose first operand is a register to save. False for any other. */
static bool run_saving(struct machine *machine, unsigned code, struct reader *in)
{
    int64_t number = read_unsigned(in);
    switch (code) {
    case DW_CFA_offset_extended:
        save_near_cfa(machine, number, read_unsigned(in));
        return true;
    case DW_CFA_offset_extended_sf:
        save_near_cfa(machine, number, read_signed(in));
        return true;
    case DW_CFA_restore_extended:
        restore(machine, number);
        return true;
    case DW_CFA_undefined:
        save(machine, number, (struct saved_register){.where = UNDEFINED});
        return true;
    case DW_CFA_same_value:
        save(machine, number, (struct saved_register){.where = UNCHANGED});
        return true;
    case DW_CFA_register:
        read_unsigned(in);
        save(machine, number, (struct saved_register){.where = ELSEWHERE});
        return true;
    case DW_CFA_expression:
        save(machine, number, saved_by_expression(read_block(in, read_leb(in, false))));
        return true;
    default:
        return false;
    }
}

static bool run_extended(struct machine *machine, unsigned code, struct reader *in)
{
    struct row *row = &machine->row;
    switch (code) {
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on AArch64: the return address is signed from here on */
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(in);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            machine->code_unit * read_bytes(in, 1U << (code - DW_CFA_advance_loc1));
        return true;
    case DW_CFA_remember_state:
        if (machine->depth == REMEMBERED_ROWS)
            return false;
        machine->remembered[machine->depth++] = *row;
        return true;
    case DW_CFA_restore_state:
        if (!machine->depth)
            return false;
        *row = machine->remembered[--machine->depth];
        return true;
    case DW_CFA_def_cfa:
        row->base = base_for(read_unsigned(in));
        row->offset = read_unsigned(in);
        return true;
    case DW_CFA_def_cfa_register:
        row->base = base_for(read_unsigned(in));
        return true;
    case DW_CFA_def_cfa_offset:
        row->offset = read_unsigned(in);
        return true;
    case DW_CFA_def_cfa_expression:
        define_cfa_by_expression(row, read_block(in, read_leb(in, false)));
        return true;
    default:
        return run_saving(machine, code, in);
    }
}

/* Runs the instructions that apply before `return_address`. False at one that is not known. */
static bool run(struct machine *machine, struct reader in, uintptr_t return_address)
{
    while (in.at < in.end && machine->location < return_address) {
        unsigned code = *in.at++, operand = code & 0x3f;
        if (code - operand == DW_CFA_advance_loc)
            machine->location += machine->code_unit * operand;
        else if (code - operand == DW_CFA_offset)
            save_near_cfa(machine, operand, read_unsigned(&in));
        else if (code - operand == DW_CFA_restore)
            restore(machine, operand);
        else if (!run_extended(machine, code, &in))
            return false;
    }
    return true;
}

static bool read_augmentation(struct machine *machine, const char *letters, struct reader data)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            machine->pointer_encoding = *data.at++;
        else if (*letters == 'P')
            read_encoded(&data, (unsigned)read_bytes(&data, 1));
        else if (*letters == 'L')
            data.at++;
        else if (*letters != 'B') /* 'S', a signal frame, ends up here */
            return false;
    }
    return true;
}

static bool run_common_entry(struct machine *machine, const unsigned char *start)
{
    struct reader in = open_entry(start);
    in.at += 4;
    unsigned version = *in.at++;
    const char *letters = (const char *)read_block(&in, strlen((const char *)in.at) + 1).at;
    machine->code_unit = read_leb(&in, false);
    machine->data_unit = read_signed(&in);
    machine->has_augmentation = *letters == 'z';
    if ((version != 1 && version != 3) || read_unsigned(&in) != RETURN_ADDRESS)
        return false;
    if (*letters &&
        (!machine->has_augmentation ||
         !read_augmentation(machine, letters + 1, read_block(&in, read_leb(&in, false)))))
        return false;
    bool known = run(machine, in, UINTPTR_MAX);
    machine->initial = machine->row;
    return known;
}

/* The last FDE that starts before `return_address`, from the linker's sorted table; or NULL. */
static const unsigned char *find_entry(const unsigned char *header, uintptr_t return_address,
                                       uintptr_t *function)
{
    if (!header || header[2] != DW_EH_PE_udata4 ||
        header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    struct reader in = {header + 4, NULL};
    read_encoded(&in, header[1]);
    size_t low = 0, high = read_bytes(&in, 4);
    const struct {
        int32_t function, entry;
    } *table = (const void *)in.at;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)(header + table[middle].function) < return_address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    *function = (uintptr_t)(header + table[low - 1].function);
    return header + table[low - 1].entry;
}

static bool fits_slot(struct saved_register saved)
{
    return saved.where == NEAR_CFA && saved.offset && saved.offset % WORD == 0 &&
           saved.offset / WORD == (int16_t)(saved.offset / WORD);
}

static struct frame_rule pack(const struct row *row)
{
    if (row->return_address.where == UNDEFINED)
        return (struct frame_rule){.base = BASE_OUTERMOST};
    bool frame_pointer_fits =
        row->base == BASE_REALIGNED
            ? row->frame_pointer.where == AT_FRAME_POINTER
            : row->frame_pointer.where == UNCHANGED || fits_slot(row->frame_pointer);
    int64_t frame_pointer_slot = row->frame_pointer.offset / WORD;
    int64_t return_slot =
        row->return_address.offset / WORD - RETURN_FOLLOWS_FRAME_POINTER * frame_pointer_slot;
    if (!frame_pointer_fits || !fits_slot(row->return_address) ||
        return_slot != (int8_t)return_slot || row->stack_pointer.where != UNCHANGED ||
        row->offset != (int32_t)row->offset)
        return (struct frame_rule){.base = BASE_UNKNOWN};
    return (struct frame_rule){.base = (uint8_t)row->base,
                               .offset = (int32_t)row->offset,
                               .return_slot = (int8_t)return_slot,
                               .frame_pointer_slot = (int16_t)frame_pointer_slot};
}

struct frame_rule frame_rule_at(const struct object *object, uintptr_t address)
{
    const struct frame_rule outermost = {.base = BASE_OUTERMOST}, unknown = {.base = BASE_UNKNOWN};
    uintptr_t function;
    const unsigned char *entry =
        object ? find_entry(object->eh_frame_header, address, &function) : NULL;
    if (!entry)
        return outermost;

    struct reader in = open_entry(entry);
    struct machine machine = {.row.base = BASE_UNKNOWN};
    const unsigned char *common = in.at;
    common -= read_bytes(&in, 4);
    if (!run_common_entry(&machine, common))
        return unknown;
    read_encoded(&in, machine.pointer_encoding);
    if (address - function > read_encoded(&in, machine.pointer_encoding))
        return outermost;
    if (machine.has_augmentation)
        read_block(&in, read_leb(&in, false));
    machine.location = function;
    return run(&machine, in, address) ? pack(&machine.row) : unknown;
}
