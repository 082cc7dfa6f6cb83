/* Kernels: describing and launching them. A launch does nothing, unless it is the one to fault. */
#include "tests/standin/driver/driver.h"

#define MAX_BLOCK_THREADS 1024

static CUresult check_family(const void *handle, bool is_kernel)
{
    REQUIRE(handle_live(FUNCTIONS, handle), INVALID_HANDLE);
    REQUIRE(((const struct CUfunc_st *)handle)->is_kernel == is_kernel, INVALID_HANDLE);
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    ENTER(CONTEXT);
    TRY(check_family(kernel, true));
    *function = ((CUfunction)kernel)->sibling;
    return CUDA_SUCCESS;
}

static CUresult get_name(const char **name, CUfunction function, bool is_kernel)
{
    TRY(check_family(function, is_kernel));
    *name = function->name;
    return CUDA_SUCCESS;
}

static CUresult get_parameter(CUfunction function, size_t index, size_t *offset, size_t *size,
                              bool is_kernel)
{
    TRY(check_family(function, is_kernel));
    REQUIRE(index < function->parameter_count && offset, INVALID_VALUE);
    *offset = function->parameters[index].offset;
    if (size)
        *size = function->parameters[index].size;
    return CUDA_SUCCESS;
}

/* An indirect function may resolve to nothing, so dlsym misses it on an older driver. A resolver
 * can run while the library is being relocated, and so must not start the driver. */
static bool driver_is_at_least(long version)
{
    const char *value = getenv("STANDIN_DRIVER");
    return !value || !*value || strtol(value, NULL, 10) >= version;
}

#define DEFINE_SINCE(version, symbol, result, ...)                                                 \
    static CUresult symbol##_body(__VA_ARGS__)                                                     \
    {                                                                                              \
        struct call call __attribute__((cleanup(call_end))) = {#symbol, false, NULL, 0};           \
        TRY(call_begin(&call, DRIVER));                                                            \
        return result;                                                                             \
    }                                                                                              \
    __attribute__((used)) static __typeof__(symbol) *symbol##_resolve(void)                        \
    {                                                                                              \
        return driver_is_at_least(version) ? symbol##_body : NULL;                                 \
    }                                                                                              \
    __typeof__(symbol) symbol __attribute__((ifunc(#symbol "_resolve")));

DEFINE_SINCE(12030, cuFuncGetName, get_name(name, function, false), const char **name,
             CUfunction function)
DEFINE_SINCE(12030, cuKernelGetName, get_name(name, (CUfunction)kernel, true), const char **name,
             CUkernel kernel)
DEFINE_SINCE(12040, cuFuncGetParamInfo, get_parameter(function, index, offset, size, false),
             CUfunction function, size_t index, size_t *offset, size_t *size)
DEFINE_SINCE(12040, cuKernelGetParamInfo,
             get_parameter((CUfunction)kernel, index, offset, size, true), CUkernel kernel,
             size_t index, size_t *offset, size_t *size)

bool launch_faults(CUfunction function)
{
    static unsigned long launches;
    return knobs()->fault_launch && handle_live(FUNCTIONS, function) &&
           strstr(function->name, knobs()->fault_kernel) && ++launches == knobs()->fault_launch;
}

CUresult launch_check(const CUDA_KERNEL_NODE_PARAMS_v3 *kernel)
{
    CUfunction function = kernel->func ?: (CUfunction)kernel->kern;
    REQUIRE(handle_live(FUNCTIONS, function), INVALID_HANDLE);
    uint64_t threads = (uint64_t)kernel->blockDimX * kernel->blockDimY * kernel->blockDimZ;
    REQUIRE(kernel->gridDimX && kernel->gridDimY && kernel->gridDimZ, INVALID_VALUE);
    REQUIRE(threads && threads <= MAX_BLOCK_THREADS, INVALID_VALUE);
    REQUIRE(!function->parameter_count || !kernel->kernelParams != !kernel->extra, INVALID_VALUE);
    return CUDA_SUCCESS;
}

static CUresult launch(struct call *call, const CUlaunchConfig *config, CUfunction function,
                       void **arguments, void **extra)
{
    REQUIRE(config, INVALID_VALUE);
    CUstream stream = NULL;
    TRY(stream_resolve(call, config->hStream, &stream));
    return submit(stream,
                  &(CUgraphNodeParams){
                      .type = CU_GRAPH_NODE_TYPE_KERNEL,
                      .kernel = {function, config->gridDimX, config->gridDimY, config->gridDimZ,
                                 config->blockDimX, config->blockDimY, config->blockDimZ,
                                 config->sharedMemBytes, arguments, extra, NULL, NULL}});
}

#define SHAPE_PARAMETERS                                                                           \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,         \
        unsigned block_z, unsigned shared, CUstream handle
#define SHAPE                                                                                      \
    (&(CUlaunchConfig){grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, handle, NULL, 0})

CUresult cuLaunchKernel(CUfunction function, SHAPE_PARAMETERS, void **arguments, void **extra)
{
    ENTER(DRIVER);
    return launch(&call, SHAPE, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, SHAPE_PARAMETERS, void **arguments)
{
    ENTER(DRIVER);
    return launch(&call, SHAPE, function, arguments, NULL);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra)
{
    ENTER(DRIVER);
    return launch(&call, config, function, arguments, extra);
}
