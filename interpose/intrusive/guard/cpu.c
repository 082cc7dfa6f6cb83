/* The opcodes are those of the Intel manual, volume 2, appendix A. */
#include "interpose/intrusive/guard/cpu.h"

#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__

enum { TRAP_FLAG = 0x100, DIRECTION_FLAG = 0x400 };
enum { ERROR_WRITE = 0x2, ERROR_FETCH = 0x10 }; /* in a page fault's error code */
enum { OPERAND_SIZE = 0x66, LOCK = 0xf0, REPNE = 0xf2, REP = 0xf3 };
enum { ESCAPE = 0x0f, EVEX = 0x62, VEX3 = 0xc4, VEX2 = 0xc5 };
enum opcode_map { MAP_0F = 1, MAP_0F38, MAP_0F3A };

#define IS_AMONG(byte, bytes) (memchr(bytes, byte, sizeof(bytes) - 1) != NULL)

/* `prefix` is the one that selects among an opcode's forms: OPERAND_SIZE, REP, REPNE or 0. */
static bool is_vector(unsigned map, unsigned char prefix, unsigned char opcode)
{
    if (map == MAP_0F38) /* but for broadcasts, scalar FMA, and MOVBE, CRC32 and BMI */
        return !IS_AMONG(opcode, "\x18\x19\x58\x59\x78\x79") && opcode < 0xf0 &&
               !(opcode >= 0x99 && opcode <= 0xbf && (opcode & 0x09) == 0x09);
    if (map == MAP_0F3A) /* but for scalar rounding, and moves of one element */
        return !IS_AMONG(opcode, "\x0a\x0b\x14\x15\x16\x17\x20\x21\x22\xf0");
    if (prefix == REP || prefix == REPNE) /* scalar forms, but for MOVDQU and LDDQU */
        return IS_AMONG(opcode, "\x6f\x7f\xf0");
    /* Half moves, scalar comparisons, MOVD and MOVQ, and PINSRW; then the integer instructions. */
    return !IS_AMONG(opcode, "\x12\x13\x16\x17\x2a\x2e\x2f\x6e\x7e\xc4\xd6") &&
           !(opcode >= 0x40 && opcode <= 0x4f) && !(opcode >= 0x90 && opcode <= 0xc3);
}

struct opcode {
    unsigned map; /* enum opcode_map, or 0 for the one-byte opcodes */
    unsigned char prefix, byte;
};

/* VEX and EVEX hold the map and the prefix in bit fields. */
static struct opcode read_opcode(const unsigned char *code, unsigned char prefix)
{
    static const unsigned char prefixes[] = {0, OPERAND_SIZE, REP, REPNE};
    switch (code[0]) {
    case VEX2:
        return (struct opcode){MAP_0F, prefixes[code[1] & 3], code[2]};
    case VEX3:
        return (struct opcode){code[1] & 0x1fU, prefixes[code[2] & 3], code[3]};
    case EVEX:
        return (struct opcode){code[1] & 7U, prefixes[code[2] & 3], code[4]};
    case ESCAPE:
        if (code[1] == 0x38 || code[1] == 0x3a)
            return (struct opcode){code[1] == 0x38 ? MAP_0F38 : MAP_0F3A, prefix, code[2]};
        return (struct opcode){MAP_0F, prefix, code[1]};
    default:
        return (struct opcode){0, prefix, code[0]};
    }
}

/* MOVUPS and MOVDQU, with which memcpy reads just the bytes that it was given. */
static bool is_unaligned_move(struct opcode opcode)
{
    return opcode.map == MAP_0F &&
           (opcode.byte == 0x10 || (opcode.byte == 0x6f && opcode.prefix != OPERAND_SIZE));
}

/* A fault gives only the first byte and the direction. REP MOVS and REP STOS also tell how many
 * bytes are to come. */
struct host_touch cpu_touch(const ucontext_t *context, uintptr_t address)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    struct host_touch touch = {.bytes = {address, address + 1},
                               .writes = cpu_fault_cause(context) == FAULT_WRITE};
    unsigned char prefix = 0;
    uintptr_t operand_size = 4;
    for (; IS_AMONG(*code, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"); code++) {
        touch.is_atomic |= *code == LOCK;
        operand_size = *code == OPERAND_SIZE ? 2 : operand_size;
        if (*code == REP || *code == REPNE || (*code == OPERAND_SIZE && !prefix))
            prefix = *code;
    }
    if ((*code & 0xf0) == 0x40 && (*code++ & 0x08)) /* REX, and its W bit */
        operand_size = 8;
    touch.is_atomic |= IS_AMONG(*code, "\x86\x87");
    if (prefix == REP && IS_AMONG(*code, "\xa4\xa5\xaa\xab")) {
        uintptr_t start = (uintptr_t)registers[touch.writes ? REG_RDI : REG_RSI];
        uintptr_t end = start + (uintptr_t)registers[REG_RCX] * (*code & 1 ? operand_size : 1);
        if (!(registers[REG_EFL] & DIRECTION_FLAG) && start <= address && address < end)
            touch.bytes = (struct address_range){start, end};
        return touch;
    }
    struct opcode opcode = read_opcode(code, prefix);
    touch.is_word = !opcode.map || !is_vector(opcode.map, opcode.prefix, opcode.byte);
    touch.may_overread = !touch.is_word && !touch.writes && !is_unaligned_move(opcode);
    return touch;
}

struct registers cpu_registers(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return (struct registers){(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP],
                              (uintptr_t)registers[REG_RBP]};
}

enum fault_cause cpu_fault_cause(const ucontext_t *context)
{
    greg_t error = context->uc_mcontext.gregs[REG_ERR];
    return error & ERROR_FETCH ? FAULT_EXECUTE : error & ERROR_WRITE ? FAULT_WRITE : FAULT_READ;
}

bool cpu_is_stepping(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_EFL] & TRAP_FLAG;
}

void cpu_set_stepping(ucontext_t *context, bool on)
{
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = on ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

__asm__(".pushsection .text\n"
        ".globl cpu_call_on_stack\n"
        ".hidden cpu_call_on_stack\n"
        ".type cpu_call_on_stack, @function\n"
        "cpu_call_on_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size cpu_call_on_stack, . - cpu_call_on_stack\n"
        ".popsection\n");

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define NEVER_CALLED(declaration)                                                                  \
    declaration                                                                                    \
    {                                                                                              \
        abort();                                                                                   \
    }

NEVER_CALLED(struct registers cpu_registers(const ucontext_t *context))
NEVER_CALLED(enum fault_cause cpu_fault_cause(const ucontext_t *context))
NEVER_CALLED(struct host_touch cpu_touch(const ucontext_t *context, uintptr_t address))
NEVER_CALLED(bool cpu_is_stepping(const ucontext_t *context))
NEVER_CALLED(void cpu_set_stepping(ucontext_t *context, bool on))
NEVER_CALLED(void cpu_call_on_stack(void *argument, void (*function)(void *), void *top))

#endif
