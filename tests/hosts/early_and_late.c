/* A linked library. Its constructor runs before a preloaded library's, and its destructor after. */
#include "tests/hosts/host.h"

__attribute__((constructor)) static void in_library_constructor(void)
{
    if (getenv("CALL_EARLY"))
        fill_with_driver();
}

__attribute__((destructor)) static void in_library_destructor(void)
{
    if (getenv("CALL_LATE"))
        fill_with_driver();
}
