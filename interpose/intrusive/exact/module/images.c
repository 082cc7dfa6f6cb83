#include "interpose/intrusive/exact/module/images.h"

#define EMBED(name)                                                                                \
    __asm__(".pushsection .rodata\n"                                                               \
            ".balign 16\n"                                                                         \
            ".globl " #name "_image\n"                                                             \
            ".hidden " #name "_image\n" #name "_image:\n"                                          \
            ".incbin \"" #name ".fatbin\"\n"                                                       \
            ".popsection")

EMBED(patches);
EMBED(drain);
