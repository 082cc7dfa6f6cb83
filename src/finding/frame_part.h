/* The part that a frame plays in a call, going by its names alone. So the command judges a stored
 * log's frames as the library judges live ones. */
#pragma once

#include "src/finding/record.h"

enum frame_part {
    /* Does what its caller chose: a function that only copies, launches or allocates, the
     * interpreter, a language binding, or a framework that runs all work on the current stream. */
    PART_WRAPPER,
    PART_UNNAMED, /* stripped code, which may be anything */
    PART_LIBRARY, /* a named function of an installed package, such as libcudf's */
    PART_USER,
};

enum frame_part frame_part(const struct frame *frame);

/* Whether the parameter list shows a stream. C, Python and inlined functions have no such list. */
enum stream_parameter { STREAM_PARAMETER_UNKNOWN, STREAM_PARAMETER_NO, STREAM_PARAMETER_YES };
enum stream_parameter frame_stream_parameter(const struct frame *frame);

/* Whether a user would know the function by name: `cudf::sort`, but not `cudf::detail::sort`. */
bool frame_is_public(const struct frame *frame);

bool frame_is_constructor(const struct frame *frame);
bool frame_is_setter(const struct frame *frame);

/* How many of an operation's innermost frames look like those of a stripped static runtime. */
size_t operation_runtime_frames(const struct record_operation *operation);

/* Whether both are the same function, and whether also the same call within it. */
bool frames_share_function(const struct frame *one, const struct frame *other);
bool frames_are_equal(const struct frame *one, const struct frame *other);
