// What the two replacements for cuDF's stream checker share.
#pragma once

#include <streamsan.h>

#define EXPORTED __attribute__((visibility("default")))

namespace drop_in
{

// Passed and returned like rmm::cuda_stream_view and cuda::stream_ref: one handle, in a register.
struct stream_ref {
    void *handle;
};

// A new blocking stream, in the context that the runtime would use. Throws if CUDA fails.
stream_ref create_stream();

// Any other stream is a mismatch. With a null handle, only the default streams are.
streamsan_policy expecting(stream_ref only);

} // namespace drop_in
