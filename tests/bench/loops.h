/* The loops that the benchmark times. Each takes its number of steps, makes what it needs on its
 * first call, and returns with the device idle. */
#pragma once

void zero_byte_copies(long steps);
void default_stream_copies(long steps);
void empty_launches(long steps);
void deep_launches(long steps);
void threaded_launches(long steps);
void large_uploads(long steps);
void racing_memsets(long steps);
void streaming_kernels(long steps);

void calls_with_synchronizes(long steps);
void calls_without_synchronizes(long steps);
void short_lived_streams(long steps);
void short_lived_events(long steps);
void short_lived_threads(long steps);
void live_allocations(long steps);
void recycled_blocks(long steps);
void column_tiles(long steps);
void sliding_windows(long steps);
