/* A library for loader.c, linked against NVIDIA's libcudart.so.12 or .13. cudaMemPrefetchAsync has
 * one name but two signatures there, so the declarations are spelt out. With no driver the calls
 * fail, but still reach the checker. */
#include "tests/hosts/host.h"

int cudaMallocManaged(void **memory, size_t size, unsigned flags);
int cudaRuntimeGetVersion(int *version);

#if RUNTIME == 12
int cudaMemPrefetchAsync_ptsz(const void *memory, size_t size, int device, void *stream);

static OWN_FRAME void prefetch_with_12(void *memory)
{
    printf("prefetch: %d\n", cudaMemPrefetchAsync_ptsz(memory, BUFFER_BYTES, 0, CHOSEN_STREAM));
}
#define PREFETCH prefetch_with_12
#else
struct location {
    int type, id;
};
int cudaMemPrefetchAsync_ptsz(const void *memory, size_t size, struct location where,
                              unsigned flags, void *stream);

static OWN_FRAME void prefetch_with_13(void *memory)
{
    const struct location first_device = {.type = 1};
    printf("prefetch: %d\n",
           cudaMemPrefetchAsync_ptsz(memory, BUFFER_BYTES, first_device, 0, CHOSEN_STREAM));
}
#define PREFETCH prefetch_with_13
#endif

void plugin_main(void)
{
    enum { ATTACH_GLOBAL = 1 };
    int version = 0;
    void *memory = NULL;
    cudaRuntimeGetVersion(&version);
    printf("runtime %d\n", version / 1000);
    printf("allocate: %d\n", cudaMallocManaged(&memory, BUFFER_BYTES, ATTACH_GLOBAL));
    PREFETCH(memory);
}
