// Plays one of NVIDIA's libraries, which the checker knows by their file names.
#pragma once
#include <cuda_runtime.h>

int *vendor_allocate(size_t count);
cudaStream_t vendor_stream();
// Uploads a table to a variable of the library's, on the legacy stream, and returns that.
int *vendor_plan();
void vendor_update(int *state, cudaStream_t stream);
