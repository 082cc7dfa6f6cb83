/* The fat binaries of patches.cu and drain.cu. */
#pragma once

extern const char patches_image[] __attribute__((visibility("hidden")));
extern const char drain_image[] __attribute__((visibility("hidden")));
