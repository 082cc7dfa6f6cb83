/* Jump stubs; stubs.h says what they are for. */
#include "interpose/linker/stubs.h"

    .text

#if defined(__x86_64__)

.macro detour_body name
    endbr64
    push %rdi; .cfi_adjust_cfa_offset 8
    push %rsi; .cfi_adjust_cfa_offset 8
    push %rdx; .cfi_adjust_cfa_offset 8
    mov 24(%rsp), %rcx
    call detour_\name
    mov %rax, %r11
    mov %rdx, %rax
    pop %rdx; .cfi_adjust_cfa_offset -8
    pop %rsi; .cfi_adjust_cfa_offset -8
    pop %rdi; .cfi_adjust_cfa_offset -8
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  ret
.endm

.macro counting_body index
    endbr64
    lock incq counted_calls(%rip)
    jmp *counted_targets + 8 * \index(%rip)
.endm

#elif defined(__aarch64__)

.macro detour_body name
    stp x29, x30, [sp, #-48]!
    .cfi_def_cfa_offset 48
    .cfi_offset x29, -48
    .cfi_offset x30, -40
    mov x29, sp
    stp x0, x1, [sp, #16]
    str x2, [sp, #32]
    mov x3, x30
    bl detour_\name
    mov x16, x0
    mov x17, x1
    ldp x0, x1, [sp, #16]
    ldr x2, [sp, #32]
    ldp x29, x30, [sp], #48
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    cbz x16, 1f
    br x16
1:  mov x0, x17
    ret
.endm

.macro counting_body index
    adrp x16, counted_targets + 8 * \index
    ldr x16, [x16, #:lo12:counted_targets + 8 * \index]
    b count_and_jump
.endm

count_and_jump:
    adrp x17, counted_calls
    add x17, x17, #:lo12:counted_calls
1:  ldxr x9, [x17]
    add x9, x9, #1
    stxr w10, x9, [x17]
    cbnz w10, 1b
    br x16

#endif

.irp name, dlsym, dlopen, dlmopen
    .globl \name
    .type \name, %function
    .balign 16
\name:
    .cfi_startproc
    detour_body \name
    .cfi_endproc
    .size \name, . - \name
.endr

    .globl counting_stubs
    .hidden counting_stubs
    .balign COUNTING_STUB_BYTES
counting_stubs:
    .cfi_startproc
.set index, 0
.rept COUNTING_STUBS
    .balign COUNTING_STUB_BYTES
    counting_body index
    .set index, index + 1
.endr
    .cfi_endproc

    .section .note.GNU-stack, "", %progbits
