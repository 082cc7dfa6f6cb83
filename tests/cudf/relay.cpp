// Stands for libcudf, KvikIO, nvCOMP or a Python package, by the path that it is copied to.
#include "relay.h"

extern "C" int relay(char **libraries, memset_function clear, void *bytes, cudaStream_t stream)
{
    return call_libraries(libraries, clear, bytes, stream);
}
