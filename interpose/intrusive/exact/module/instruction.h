/* A GPU's machine instruction. NVIDIA does not document the encoding. The numbers here and in the
 * files that include this are what nvcc emits for sm_75 to sm_120, and the tests check them against
 * the compiler at hand. */
#pragma once

#include <stdint.h>

struct instruction {
    uint64_t low, high;
};

enum { UTMALDG = 0x1b4, UTMASTG, UTMAREDG }; /* tensor copies: load, store and reduction */

static inline unsigned opcode_of(struct instruction instruction)
{
    return instruction.low & 0x1ff;
}
