/* Random numbers from cuRAND, which uses the legacy stream to make a generator and the Poisson
 * tables. The fault is a forgotten curandSetStream. */
#include "tests/workloads/workload.h"

#include <curand.h>

enum { COUNT = 1 << 16 };

static void generate(curandRngType_t type, cudaStream_t stream, bool wrong_stream)
{
    curandGenerator_t generator;
    CHECK(curandCreateGenerator(&generator, type));
    CHECK(curandSetPseudoRandomGeneratorSeed(generator, 1));
    if (!wrong_stream)
        CHECK(curandSetStream(generator, stream));

    float *reals = on_device(COUNT * sizeof *reals);
    /* planted: wrong-stream */
    CHECK(curandGenerateUniform(generator, reals, COUNT));
    show("uniform", reals, COUNT * sizeof *reals, stream);
    CHECK(curandGenerateNormal(generator, reals, COUNT, 0, 1));
    show("normal", reals, COUNT * sizeof *reals, stream);

    unsigned *counts = on_device(COUNT * sizeof *counts);
    CHECK(curandGeneratePoisson(generator, counts, COUNT, 4.5));
    show("poisson", counts, COUNT * sizeof *counts, stream);

    CHECK(curandDestroyGenerator(generator));
    CHECK(cudaFree(counts));
    CHECK(cudaFree(reals));
}

int main(int argc, char **argv)
{
    bool wrong_stream = wants_wrong_stream(argc, argv);
    cudaStream_t stream = new_stream();
    generate(CURAND_RNG_PSEUDO_DEFAULT, stream, wrong_stream);
    generate(CURAND_RNG_PSEUDO_PHILOX4_32_10, stream, wrong_stream);
    return 0;
}
