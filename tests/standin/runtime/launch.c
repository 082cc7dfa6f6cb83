/* What nvcc's generated code calls: registration of images, kernels and variables, and launches. */
#include <pthread.h>
#include <stdlib.h>

#include "src/support/map.h"
#include "tests/standin/runtime/runtime.h"

#define MAX_PUSHED 8

struct image {
    const void *fatbin;
    CUlibrary library; /* loaded at first need */
    struct symbol *symbols;
};

struct symbol {
    struct symbol *next;
    struct image *image;
    const void *host;
    const char *name;
    CUkernel kernel;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map symbols; /* by host address */
static _Thread_local cudaLaunchConfig_t pushed[MAX_PUSHED];
static _Thread_local size_t depth;

static void *must_allocate(size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

static void add_symbol(void **handle, const void *host, const char *name)
{
    struct image *image = (struct image *)handle;
    struct symbol *symbol = must_allocate(sizeof *symbol);
    *symbol = (struct symbol){image->symbols, image, host, name, NULL};
    image->symbols = symbol;
    pthread_mutex_lock(&lock);
    if (!map_put(&symbols, as_address(host), symbol))
        abort();
    pthread_mutex_unlock(&lock);
}

/* Returns NULL for an address that nobody registered. */
static struct symbol *load_symbol(const struct driver *driver, const void *host, bool is_kernel)
{
    pthread_mutex_lock(&lock);
    struct symbol *symbol = map_get(&symbols, as_address(host));
    if (symbol && !symbol->image->library)
        driver->cuLibraryLoadData(&symbol->image->library, symbol->image->fatbin, NULL, NULL, 0,
                                  NULL, NULL, 0);
    if (symbol && is_kernel && !symbol->kernel)
        driver->cuLibraryGetKernel(&symbol->kernel, symbol->image->library, symbol->name);
    pthread_mutex_unlock(&lock);
    return symbol;
}

/* What is no host stub may be a kernel handle already. */
unsigned find_kernel(const struct driver *driver, const void *stub, CUfunction *kernel)
{
    const struct symbol *symbol = load_symbol(driver, stub, true);
    *kernel = symbol ? (CUfunction)symbol->kernel : (CUfunction)stub;
    return *kernel ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

unsigned find_variable(const struct driver *driver, const void *shadow, CUdeviceptr *start,
                       size_t *size)
{
    const struct symbol *symbol = load_symbol(driver, shadow, false);
    if (!symbol)
        return cudaErrorInvalidSymbol;
    return driver->cuLibraryGetGlobal(start, size, symbol->image->library, symbol->name);
}

void **__cudaRegisterFatBinary(void *fatbin)
{
    struct image *image = must_allocate(sizeof *image);
    image->fatbin = fatbin;
    return (void **)image;
}

void __cudaRegisterFatBinaryEnd(void **handle IGNORED)
{
}

char __cudaInitModule(void **handle IGNORED)
{
    return 1;
}

void __cudaUnregisterFatBinary(void **handle)
{
    struct image *image = (struct image *)handle;
    const struct driver *driver = NULL;
    if (image->library && start_driver(&driver) == cudaSuccess)
        driver->cuLibraryUnload(image->library);
    pthread_mutex_lock(&lock);
    for (struct symbol *symbol = image->symbols, *next = NULL; symbol; symbol = next) {
        next = symbol->next;
        if (map_get(&symbols, as_address(symbol->host)) == symbol)
            map_remove(&symbols, as_address(symbol->host));
        free(symbol);
    }
    if (!symbols.count)
        map_free(&symbols);
    pthread_mutex_unlock(&lock);
    free(image);
}

/* Both registrations have further arguments, which the stand-in has no use for. */
void __cudaRegisterFunction(void **handle, const char *stub, const char *function IGNORED,
                            const char *name)
{
    add_symbol(handle, stub, name);
}

void __cudaRegisterVar(void **handle, const char *shadow, const char *address IGNORED,
                       const char *name)
{
    add_symbol(handle, shadow, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    if (depth == MAX_PUSHED)
        return 1;
    pushed[depth++] = (cudaLaunchConfig_t){grid, block, shared, stream, NULL, 0};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream)
{
    REQUIRE(depth, MissingConfiguration);
    const cudaLaunchConfig_t *config = &pushed[--depth];
    *grid = config->gridDim;
    *block = config->blockDim;
    *shared = config->dynamicSmemBytes;
    *stream = config->stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub)
{
    ENTER_WITH(start_driver);
    return remember(find_kernel(driver, stub, (CUfunction *)kernel));
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream)
{
    ENTER();
    return DRIVER(cuLaunchKernel, (CUfunction)kernel, SHAPE(grid, block, shared), stream, arguments,
                  NULL);
}

#define ENTER_KERNEL(stub)                                                                         \
    ENTER();                                                                                       \
    CUfunction kernel = NULL;                                                                      \
    TRY(find_kernel(driver, stub, &kernel))

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream)
{
    ENTER_KERNEL(stub);
    return DRIVER(cuLaunchKernel, kernel, SHAPE(grid, block, shared), stream, arguments, NULL);
}

cudaError_t cudaLaunchCooperativeKernel(const void *stub, dim3 grid, dim3 block, void **arguments,
                                        size_t shared, cudaStream_t stream)
{
    ENTER_KERNEL(stub);
    return DRIVER(cuLaunchCooperativeKernel, kernel, SHAPE(grid, block, shared), stream, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
                                void **arguments)
{
    ENTER_KERNEL(stub);
    REQUIRE(config, InvalidValue);
    CUlaunchConfig converted = {SHAPE(config->gridDim, config->blockDim, config->dynamicSmemBytes),
                                config->stream, (CUlaunchAttribute *)config->attrs,
                                config->numAttrs};
    return DRIVER(cuLaunchKernelEx, &converted, kernel, arguments, NULL);
}

cudaError_t cudaGetKernel(cudaKernel_t *handle, const void *stub)
{
    return __cudaGetKernel(handle, stub);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *stub)
{
    ENTER_KERNEL(stub);
    return DRIVER(cuKernelGetFunction, function, (CUkernel)kernel);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *stub)
{
    ENTER_KERNEL(stub);
    *attributes = (struct cudaFuncAttributes){
        .maxThreadsPerBlock = 1024, .ptxVersion = STANDIN_ARCH, .binaryVersion = STANDIN_ARCH};
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub,
                                                                   int threads IGNORED,
                                                                   size_t shared IGNORED,
                                                                   unsigned flags IGNORED)
{
    ENTER_KERNEL(stub);
    *blocks = 1;
    return cudaSuccess;
}
