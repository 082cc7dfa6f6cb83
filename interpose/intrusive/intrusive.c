#include "interpose/intrusive/intrusive.h"

void intrusive_start(const struct options *options, struct backend *backend)
{
    (void)options;
    (void)backend;
}

void intrusive_before(struct operation *op)
{
    (void)op;
}

void intrusive_after(struct operation *op)
{
    (void)op;
}
