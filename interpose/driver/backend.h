/* The engine's way to the driver and to host memory. */
#pragma once

#include "src/engine/backend.h"

/* The intrusive options fill in their members before the engine starts. */
extern struct backend backend;
