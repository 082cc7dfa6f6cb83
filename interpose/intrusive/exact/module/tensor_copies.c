/* A tensor copy names its map by address, in a register. For a map among the arguments, the kernel
 * has loaded the address of its constant bank, where the arguments lie, and added to that. So this
 * walks back from each copy, along every path, through the instructions that move and add. */
#include "interpose/intrusive/exact/module/tensor_copies.h"

#include <stdlib.h>

enum { MOST_TERMS = 8, MOST_DEPTH = 12, STEPS_PER_KERNEL = 1 << 24 };
/* Added to the number of a uniform register, and to the offset of a value spilled to the stack. */
enum { UNIFORM = 0x100, SPILLED = 1 << 24 };

/* A uniform instruction's opcode is its twin's plus 0x80. */
enum {
    MOV = 0x02,
    SEL = 0x07,
    IADD3 = 0x10,
    LEA = 0x11,
    LOP3,
    IADD3_64 = 0x17,
    IMAD = 0x24,
    IMAD_WIDE
};
enum { IADD_64 = 0x35, VIADD, ON_UNIFORM_PATH = 0x80, UISETP = 0x8c, UPLOP3 = 0x9c, ULDC = 0xb9 };
enum { R2UR = 0xca, BRA = 0x147, EXIT = 0x14d, LDC = 0x182, LDCU = 0x1ac, S2UR = 0x1c3, REDUX };
enum { XOR_TABLE = 0x3c };
enum { LDL = 0x183, STL = 0x187, SHFL = 0x189 };

/* One value that a register may hold: `constant`, plus the arguments' address, plus more. */
struct term {
    int64_t constant;
    bool in_arguments, plus_unknown;
};

struct terms {
    size_t count;
    struct term at[MOST_TERMS];
};

struct walk {
    const struct instruction *code;
    size_t length, steps_left;
    unsigned architecture;
    uint32_t *first_jump, *next_jump; /* the branches to each instruction, as lists, from 1 */
};

static const struct terms unknown = {1, {{.plus_unknown = true}}};

static unsigned byte_at(uint64_t word, unsigned bit)
{
    return word >> bit & 0xff;
}

static bool is_predicated(struct instruction instruction)
{
    return (instruction.low >> 12 & 0xf) != 7;
}

static bool falls_through(struct instruction instruction)
{
    bool jumps = (instruction.low & 0xfff) == (0x800 | BRA) && !(instruction.low >> 32 & 3);
    bool has_condition = is_predicated(instruction) || (instruction.high >> 23 & 0xf) != 7;
    return has_condition || !(jumps || opcode_of(instruction) == EXIT);
}

static void list_jumps(struct walk *walk)
{
    for (size_t i = 0; i < walk->length; i++) {
        uint64_t low = walk->code[i].low;
        int64_t words = ((int64_t)low >> 34) * 256 + byte_at(low, 16);
        size_t target = i + 1 + (size_t)(words / 4);
        if (opcode_of(walk->code[i]) != BRA || target >= walk->length)
            continue;
        walk->next_jump[i] = walk->first_jump[target];
        walk->first_jump[target] = (uint32_t)i + 1;
    }
}

static bool is_on_uniform_path(unsigned opcode)
{
    return opcode >> 6 == ON_UNIFORM_PATH >> 6;
}

static bool writes_uniform(unsigned opcode)
{
    return is_on_uniform_path(opcode) || opcode == R2UR || opcode == LDCU || opcode == S2UR ||
           opcode == REDUX;
}

/* What writes no register mostly has 0 in that field, and so passes for writing R0. */
static bool writes(struct instruction instruction, unsigned target)
{
    unsigned opcode = opcode_of(instruction);
    if (opcode == STL)
        return (SPILLED | instruction.low >> 40) == target;
    return opcode >> 5 != BRA >> 5 /* control flow */ && opcode != UTMALDG && opcode != UTMASTG &&
           opcode != UTMAREDG && opcode != UISETP && opcode != UPLOP3 &&
           (byte_at(instruction.low, 16) | (writes_uniform(opcode) ? UNIFORM : 0U)) == target;
}

static void add_term(struct terms *terms, struct term term)
{
    if (term.plus_unknown && !term.in_arguments)
        term.constant = 0; /* an index, whatever it was counted from */
    for (size_t i = 0; i < terms->count; i++) {
        if (terms->at[i].constant == term.constant &&
            terms->at[i].in_arguments == term.in_arguments) {
            terms->at[i].plus_unknown |= term.plus_unknown;
            return;
        }
    }
    if (terms->count < MOST_TERMS)
        terms->at[terms->count++] = term;
}

static struct terms either(struct terms one, struct terms other)
{
    for (size_t i = 0; i < other.count; i++)
        add_term(&one, other.at[i]);
    return one;
}

static struct terms sum(struct terms one, struct terms other)
{
    struct terms all = {0};
    for (const struct term *a = one.at; a < one.at + one.count; a++)
        for (const struct term *b = other.at; b < other.at + other.count; b++)
            add_term(&all,
                     (struct term){a->constant + b->constant, a->in_arguments || b->in_arguments,
                                   a->plus_unknown || b->plus_unknown});
    return all;
}

/* In front of the arguments, the bank holds what the driver tells each launch. One such word is the
 * address of the arguments; any other that leads to a map is the address of the bank. */
static struct terms from_bank(const struct walk *walk, uint64_t bank_and_offset)
{
    bool is_hopper = walk->architecture < 100;
    int64_t first_argument = is_hopper ? 0x210 : 0x380;
    if (bank_and_offset == (is_hopper ? 0x198 : 0x348))
        return (struct terms){1, {{.in_arguments = true}}};
    if (bank_and_offset >= 0xc0 && bank_and_offset < (uint64_t)first_argument)
        return (struct terms){1, {{-first_argument, .in_arguments = true}}};
    return unknown;
}

static struct terms trace(struct walk *walk, size_t place, unsigned target, unsigned depth);

/* The three sources of an arithmetic instruction. Its form says which of the last two is in the
 * wide field, and whether that is a register, a number, a constant or a uniform register. */
static struct terms source(struct walk *walk, size_t place, unsigned number, unsigned depth)
{
    struct instruction instruction = walk->code[place];
    unsigned form = instruction.low >> 9 & 7;
    unsigned file = is_on_uniform_path(opcode_of(instruction)) ? UNIFORM : 0U;
    unsigned in_wide_field = form == 2 || form == 3 || form == 7 ? 2 : 1;
    if (number == 0)
        return trace(walk, place, file | byte_at(instruction.low, 24), depth);
    if (number != in_wide_field)
        return trace(walk, place, file | byte_at(instruction.high, 0), depth);
    if (form == 2 || form == 4)
        return (struct terms){1, {{.constant = (int64_t)instruction.low >> 32}}};
    if (form == 3 || form == 5)
        return from_bank(walk, instruction.low >> 38 & 0x1fffff);
    return trace(walk, place, (form == 1 ? file : UNIFORM) | byte_at(instruction.low, 32), depth);
}

static struct terms result_of(struct walk *walk, size_t place, unsigned depth)
{
    struct instruction instruction = walk->code[place];
    unsigned opcode = opcode_of(instruction);
    if (opcode == ULDC || (opcode == LDC && byte_at(instruction.low, 24) == 0xff))
        return from_bank(walk, instruction.low >> 38 & 0x1fffff);
    if (opcode == LDCU)
        return from_bank(walk, instruction.low >> 37 & 0x3fffff);
    if (opcode == LDL)
        return trace(walk, place, SPILLED | (unsigned)(instruction.low >> 40), depth);
    if (opcode == STL)
        return trace(walk, place, byte_at(instruction.low, 32), depth);
    if (opcode == R2UR || opcode == SHFL)
        return source(walk, place, 0, depth);
    switch (opcode & ~(unsigned)ON_UNIFORM_PATH) {
    case MOV:
        return source(walk, place, 1, depth);
    case SEL:
        return either(source(walk, place, 0, depth), source(walk, place, 1, depth));
    case LOP3:
        /* Three exclusive ors swap two registers. */
        return byte_at(instruction.high, 8) == XOR_TABLE
                   ? either(source(walk, place, 0, depth), source(walk, place, 1, depth))
                   : unknown;
    case VIADD:
    case IADD_64:
        return sum(source(walk, place, 0, depth), source(walk, place, 1, depth));
    case IADD3:
    case IADD3_64:
        return sum(sum(source(walk, place, 0, depth), source(walk, place, 1, depth)),
                   source(walk, place, 2, depth));
    case LEA:
        return sum(unknown, source(walk, place, 1, depth));
    case IMAD:
    case IMAD_WIDE:
        /* With a factor of zero, it is how compilers often spell a move. */
        return byte_at(instruction.low, 24) == 0xff ? source(walk, place, 2, depth)
                                                    : sum(unknown, source(walk, place, 2, depth));
    default:
        return unknown;
    }
}

/* The instructions whose results are still to be looked at. */
struct frontier {
    uint32_t *places;
    bool *seen;
    size_t count;
};

static void push(struct frontier *frontier, size_t place)
{
    if (!frontier->seen[place])
        frontier->places[frontier->count++] = (uint32_t)place;
    frontier->seen[place] = true;
}

static void push_predecessors(const struct walk *walk, struct frontier *frontier, size_t place)
{
    if (place && falls_through(walk->code[place - 1]))
        push(frontier, place - 1);
    for (uint32_t jump = walk->first_jump[place]; jump; jump = walk->next_jump[jump - 1])
        push(frontier, jump - 1);
}

/* What the register may hold when the instruction at `place` is reached. */
static struct terms trace(struct walk *walk, size_t place, unsigned target, unsigned depth)
{
    if (target == 0xff || target == (UNIFORM | (walk->architecture < 100 ? 63U : 0xffU)))
        return (struct terms){1, {{0}}}; /* RZ and URZ */
    if (depth == MOST_DEPTH)
        return (struct terms){0}; /* it has gone round a loop, whose other turns tell the rest */
    if (walk->steps_left < walk->length)
        return unknown;
    struct frontier frontier = {malloc(walk->length * sizeof(uint32_t)), calloc(walk->length, 1),
                                0};
    struct terms terms = {0};
    if (frontier.places && frontier.seen)
        push_predecessors(walk, &frontier, place);
    while (frontier.count) {
        place = frontier.places[--frontier.count];
        walk->steps_left -= walk->steps_left > 0;
        bool is_written = writes(walk->code[place], target);
        if (is_written)
            terms = either(terms, result_of(walk, place, depth + 1));
        if (!is_written || is_predicated(walk->code[place]))
            push_predecessors(walk, &frontier, place);
    }
    free(frontier.places);
    free(frontier.seen);
    return terms;
}

static bool add_map(struct tensor_copies *copies, struct term term, enum access_mode mode)
{
    enum { MOST_ARGUMENT_BYTES = 32764 };
    if (!term.in_arguments || term.constant < 0 || term.constant > MOST_ARGUMENT_BYTES)
        return false;
    struct hidden_access map = {.sort = term.plus_unknown ? HIDDEN_TENSORS : HIDDEN_TENSOR,
                                .offset = (uint32_t)term.constant,
                                .mode = mode};
    for (const struct hidden_access *old = copies->maps; old < copies->maps + copies->count; old++)
        if (old->sort == map.sort && old->offset == map.offset && old->mode == mode)
            return true;
    if (copies->count == MOST_TENSOR_MAPS)
        return false;
    copies->maps[copies->count++] = map;
    return true;
}

void tensor_copies_trace(const struct instruction *code, size_t length, unsigned architecture,
                         struct tensor_copies *copies)
{
    static const enum access_mode modes[] = {ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC};
    uint32_t *jumps = calloc(2 * length, sizeof *jumps);
    *copies = (struct tensor_copies){.untraced_loads = !jumps, .untraced_stores = !jumps};
    if (!jumps)
        return;
    struct walk walk = {code, length, STEPS_PER_KERNEL, architecture, jumps, jumps + length};
    list_jumps(&walk);
    for (size_t i = 0; i < length; i++) {
        unsigned opcode = opcode_of(code[i]);
        if (opcode < UTMALDG || opcode > UTMAREDG)
            continue;
        /* Not every path can be taken, so one that leads to the arguments is enough. */
        struct terms terms = trace(&walk, i, UNIFORM | byte_at(code[i].low, 24), 0);
        bool traced = false;
        for (size_t k = 0; k < terms.count; k++)
            traced |= add_map(copies, terms.at[k], modes[opcode - UTMALDG]);
        *(opcode == UTMALDG ? &copies->untraced_loads : &copies->untraced_stores) |= !traced;
    }
    free(jumps);
}
