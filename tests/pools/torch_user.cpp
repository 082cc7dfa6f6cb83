// Usage: bug|fix
#include <cstring>

#include "tests/pools/c10.hpp"
#include "tests/pools/user.hpp"

constexpr size_t BYTES = 512;

static void *make_old_tensor()
{
    return c10::allocate(2 * BYTES);
}

static void drop_old_tensor(void *tensor)
{
    c10::release(tensor, 2 * BYTES);
}

static void *make_new_tensor()
{
    return c10::allocate(BYTES);
}

extern "C" int run(int, char **argv)
{
    cudaStream_t home = new_stream(), side = new_stream();
    void *old = make_old_tensor();
    cudaMemsetAsync(old, 0, BYTES, side);
    drop_old_tensor(old);
    if (strcmp(argv[0], "fix") == 0)
        cudaStreamSynchronize(side);
    cudaMemsetAsync(make_new_tensor(), 0, BYTES, home);
    cudaDeviceSynchronize();
    return 0;
}
