/* The engine's way to the driver and to host memory. */
#pragma once

#include "src/engine/backend.h"

/* The checker's start fills in describe_launch, and the intrusive modes their own members. */
extern struct backend backend;
