/* A library whose only use of CUDA is a linked call that the checker does not know. */
#include "tests/standin/newer.h"

CUresult wait_in_library(void)
{
    return cuCtxFutureWait();
}
