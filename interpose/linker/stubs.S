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

.macro unknown_body index
    endbr64
    mov $\index, %r11d
    jmp report_and_jump
.endm

/* With the return address, the frame is a multiple of 16 bytes. */
report_and_jump:
    .cfi_startproc
.irp register, rdi, rsi, rdx, rcx, r8, r9
    push %\register; .cfi_adjust_cfa_offset 8
.endr
    sub $136, %rsp; .cfi_adjust_cfa_offset 136
.irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\n, 16 * \n(%rsp)
.endr
    mov %r11d, %edi
    call unknown_call
.irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \n(%rsp), %xmm\n
.endr
    add $136, %rsp; .cfi_adjust_cfa_offset -136
.irp register, r9, r8, rcx, rdx, rsi, rdi
    pop %\register; .cfi_adjust_cfa_offset -8
.endr
    jmp *%rax
    .cfi_endproc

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

.macro unknown_body index
    mov w17, #\index
    b report_and_jump
.endm

.macro each_argument move
    \move x0, x1, [sp, #16]
    \move x2, x3, [sp, #32]
    \move x4, x5, [sp, #48]
    \move x6, x7, [sp, #64]
    \move q0, q1, [sp, #80]
    \move q2, q3, [sp, #112]
    \move q4, q5, [sp, #144]
    \move q6, q7, [sp, #176]
.endm

report_and_jump:
    .cfi_startproc
    stp x29, x30, [sp, #-208]!
    .cfi_def_cfa_offset 208
    .cfi_offset x29, -208
    .cfi_offset x30, -200
    mov x29, sp
    each_argument stp
    mov w0, w17
    bl unknown_call
    mov x16, x0
    each_argument ldp
    ldp x29, x30, [sp], #208
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    br x16
    .cfi_endproc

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

    .globl unknown_stubs
    .hidden unknown_stubs
    .balign UNKNOWN_STUB_BYTES
unknown_stubs:
    .cfi_startproc
.set index, 0
.rept UNKNOWN_STUBS
    .balign UNKNOWN_STUB_BYTES
    unknown_body index
    .set index, index + 1
.endr
    .cfi_endproc

    .section .note.GNU-stack, "", %progbits
