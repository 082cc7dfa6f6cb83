/* How to get from a frame to its caller's, taken from the unwind tables and kept in 8 bytes.
 * With these, a known call path is recognised by reading only its return addresses. */
#pragma once

#include "src/stack/loaded/objects.h"
#include "src/support/common.h"

/* Where the caller's stack pointer (the CFA) comes from. */
enum frame_base {
    BASE_STACK_POINTER,
    BASE_FRAME_POINTER,
    BASE_REALIGNED, /* it is stored at an offset from the frame pointer */
    BASE_OUTERMOST, /* no caller, or none that can be found: generated code has no tables */
    BASE_UNKNOWN,   /* the rule does not fit here, so only the unwinder can follow it */
};

/* AArch64 saves the two registers side by side at the far end of the frame, so there the return
 * slot counts from the frame pointer's. */
#ifdef __aarch64__
enum { RETURN_FOLLOWS_FRAME_POINTER = 1 };
#else
enum { RETURN_FOLLOWS_FRAME_POINTER = 0 };
#endif

struct frame_rule {
    int32_t offset;             /* from the base, in bytes */
    int16_t frame_pointer_slot; /* in words from the CFA; 0 if the register is left alone */
    int8_t return_slot;         /* in words from the CFA, but see above */
    uint8_t base;
};

/* A frame, as it is when its callee returns. */
struct frame_state {
    uintptr_t address; /* 0 beyond the outermost frame */
    uintptr_t stack_pointer, frame_pointer;
};

/* The caller of the function that this is inlined into. */
static inline ALWAYS_INLINE struct frame_state frame_of_caller(void)
{
    return (struct frame_state){.address = (uintptr_t)__builtin_return_address(0),
                                .stack_pointer = (uintptr_t)__builtin_dwarf_cfa(),
                                .frame_pointer = *(uintptr_t *)__builtin_frame_address(0)};
}

/* The rule for a return address; `object` holds it, or is NULL. */
struct frame_rule frame_rule_at(const struct object *object, uintptr_t address);

/* Where the return address is, in words from the CFA. */
static inline int frame_rule_return_slot(struct frame_rule rule)
{
    return rule.return_slot + RETURN_FOLLOWS_FRAME_POINTER * rule.frame_pointer_slot;
}

/* AArch64 may keep a pointer authentication code in a return address's top bits. */
static inline uintptr_t without_signature(uintptr_t address)
{
#ifdef __aarch64__
    address &= ((uintptr_t)1 << 48) - 1;
#endif
    return address;
}

/* Steps to the caller. Returns false for BASE_UNKNOWN. */
static inline bool frame_rule_apply(struct frame_rule rule, struct frame_state *state)
{
    const uintptr_t *cfa;
    if (LIKELY(rule.base == BASE_STACK_POINTER)) {
        cfa = (const uintptr_t *)((const char *)state->stack_pointer + rule.offset);
    } else if (rule.base == BASE_FRAME_POINTER) {
        cfa = (const uintptr_t *)((const char *)state->frame_pointer + rule.offset);
    } else if (rule.base == BASE_REALIGNED) {
        cfa = *(const uintptr_t **)((const char *)state->frame_pointer + rule.offset);
        state->frame_pointer = *(const uintptr_t *)state->frame_pointer;
    } else {
        state->address = 0;
        return rule.base == BASE_OUTERMOST;
    }
    if (rule.frame_pointer_slot)
        state->frame_pointer = cfa[rule.frame_pointer_slot];
    state->stack_pointer = (uintptr_t)cfa;
    state->address = without_signature(cfa[frame_rule_return_slot(rule)]);
    return true;
}
