/* libstreamsan_asan.so, which the launcher preloads: lets a program built with ASan start although
 * ASan's runtime is not the first library. ASan reads these defaults before ASAN_OPTIONS. */
#include "src/support/common.h"

EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
