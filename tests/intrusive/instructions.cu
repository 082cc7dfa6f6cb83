// One kernel for each kind of instruction that the cubin reader must tell apart. Never run.
#define KERNEL(name) extern "C" __global__ void name(unsigned long long object, int *cells, float x)

KERNEL(plain)
{
    cells[0] = cells[1] + __ldg(cells + 2) + atomicAdd(cells + 3, 1);
}

KERNEL(volatile_pair)
{
    *(volatile int *)cells = *(volatile int *)(cells + 1) + cells[2];
}

KERNEL(acquire)
{
    int value;
    asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(value) : "l"(cells + 1));
    *cells = value;
}

KERNEL(mapped_io)
{
    int value;
    asm volatile("ld.mmio.relaxed.sys.global.b32 %0, [%1];" : "=r"(value) : "l"(cells + 1));
    asm volatile("st.mmio.relaxed.sys.global.b32 [%0], %1;" ::"l"(cells), "r"(value));
}

KERNEL(texture_fetch)
{
    *cells = tex1Dfetch<int>(object, 3);
}

KERNEL(texture_sample)
{
    *cells = tex2D<int>(object, x, x);
}

KERNEL(texture_gather)
{
    *cells = tex2Dgather<int4>(object, x, x).x;
}

KERNEL(surface_read)
{
    *cells = surf2Dread<int>(object, 4, 4);
}

KERNEL(surface_write)
{
    surf2Dwrite(x, object, 4, 4);
}

#if __CUDA_ARCH__ >= 900
KERNEL(tensor_store)
{
    asm volatile(
        "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%1];" ::"l"(object),
        "r"(0));
}

KERNEL(tensor_load)
{
    asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%1], [%0, {%1}], [%1];" ::"l"(object),
                 "r"(0));
}

struct alignas(64) Map {
    char bytes[128];
};

#define TENSOR_LOAD(map, row)                                                                      \
    asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes "    \
                 "[%1], [%0, {%1}], [%1];" ::"l"(map),                                             \
                 "r"(row))
#define TENSOR_STORE(operation, map, row)                                                          \
    asm volatile(operation " [%0, {%1}], [%1];" ::"l"(map), "r"(row))

struct Operands {
    Map inputs[4], output, other_output, sum;
};

// The tests count on the order of these maps.
extern "C" __global__ void maps_in_arguments(const __grid_constant__ Operands maps, int rows)
{
#pragma unroll 1
    for (int row = 0; row < rows; row++) {
        TENSOR_LOAD(&maps.inputs[row % 4U], row);
        TENSOR_STORE("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group",
                     rows > 9 ? &maps.output : &maps.other_output, row);
    }
    TENSOR_STORE("cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group", &maps.sum, 0);
}

KERNEL(multicast_load)
{
    asm volatile("multimem.ld_reduce.relaxed.sys.global.add.u32 %0, [%1];"
                 : "=r"(*cells)
                 : "l"(object));
}

KERNEL(bulk_store)
{
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 64;" ::"l"(cells),
                 "r"(0));
}
#endif

#if __CUDA_ARCH__ >= 1000
KERNEL(wide_store)
{
    asm volatile(
        "st.relaxed.gpu.global.v8.u32 [%0], {%1, %1, %1, %1, %1, %1, %1, %1};" ::"l"(cells),
        "r"(threadIdx.x));
}

KERNEL(async_store)
{
    asm volatile("st.async.release.gpu.global.u32 [%0], %1;" ::"l"(cells), "r"(threadIdx.x));
}
#endif

#ifdef WITH_LINKED_FLAG
__device__ __noinline__ int read_flag(const volatile int *flag)
{
    return *flag;
}
#endif

#ifdef WITH_PARENT
KERNEL(parent)
{
    plain<<<1, 1>>>(object, cells, x);
}
#endif
