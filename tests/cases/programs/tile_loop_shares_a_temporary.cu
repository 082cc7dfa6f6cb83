// what: A loop over mesh boxes takes turns among streams, and every box clears and fills the same
// temporary array from an arena.
// kind: race
// severity: none
// culprit: add_fluxes
// nvcc: --extended-lambda
#include "tests/cases/case.h"
#include <vector>
constexpr int BOXES = 4, STREAMS = 4, EDGE = 32;

struct Box {
    int x, y;
}; // the low corner
template <class T> struct Patch {
    T *data;
    long stride;
    Box low;
    __device__ T &operator()(int x, int y) const
    {
        return data[(x - low.x) + (y - low.y) * stride];
    }
};
struct Arena {
    char *next = on_device<char>(1 << 20);
    double *take(size_t n)
    {
        double *p = reinterpret_cast<double *>(next);
        next += n * sizeof(double);
        return p;
    }
};

template <class F> __global__ void each_cell(Box box, F f)
{
    f(box.x + threadIdx.x, box.y + blockIdx.x);
}
template <class F> void for_cells(Box box, cudaStream_t stream, F f)
{
    each_cell<<<EDGE, EDGE, 0, stream>>>(box, f);
    CHECK(cudaGetLastError());
}

__attribute__((noinline)) void add_fluxes(const std::vector<double *> &state, double *temporary,
                                          const cudaStream_t *streams, bool bug)
{
    for (int b = 0; b < BOXES; ++b) {
        const cudaStream_t stream = streams[b % STREAMS];
        const Box box{b * EDGE, 0};
        const Patch<double> flux{temporary, EDGE, box}, cells{state[b], EDGE, box};
        const Patch<const double> finished{temporary, EDGE, box};
        for_cells(box, stream, [=] __device__(int x, int y) { flux(x, y) = 0; });
        for_cells(box, stream, [=] __device__(int x, int y) { flux(x, y) += b + 1; });
        backlog<<<1, 1, 0, stream>>>();
        for_cells(box, stream, [=] __device__(int x, int y) { cells(x, y) += finished(x, y); });
        if (!bug)
            CHECK(cudaStreamSynchronize(stream));
    }
    for (int s = 0; s < STREAMS; ++s)
        CHECK(cudaStreamSynchronize(streams[s]));
}

__attribute__((noinline)) void clear_state(const std::vector<double *> &state, cudaStream_t stream)
{
    for (double *data : state) {
        const Patch<double> cells{data, EDGE, {0, 0}};
        for_cells({0, 0}, stream, [=] __device__(int x, int y) { cells(x, y) = 0; });
    }
    CHECK(cudaStreamSynchronize(stream));
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &s : streams)
        s = new_stream(cudaStreamDefault);
    Arena arena;
    std::vector<double *> state;
    for (int b = 0; b < BOXES; ++b)
        state.push_back(arena.take(EDGE * EDGE));
    clear_state(state, streams[0]);
    double *temporary = arena.take(EDGE * EDGE), first = 0;
    for (int step = 0; step < 2; ++step)
        add_fluxes(state, temporary, streams, bug);
    CHECK(cudaMemcpy(&first, state[0], sizeof first, cudaMemcpyDeviceToHost));
    std::printf("got %g, want 2\n", first);
    return 0;
}
