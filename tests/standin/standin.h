/* What a test program may know about the stand-in. README.md lists its knobs. */
#pragma once

/* A program is on the stand-in when its device has this name. */
#define STANDIN_DEVICE_NAME "CUDA stand-in"
