/* Which Spark executor this process works for. Spark gives all executors one environment, so no
 * setting could label them apart. */
#pragma once

#include "src/support/text.h"

/* Appends "executor ID", or nothing if this is neither an executor nor one's Python worker. */
void spark_describe_executor(struct text *out);
