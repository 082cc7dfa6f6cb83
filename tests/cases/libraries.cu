// NVIDIA's libraries order their kernels in ways of their own, so less is inferred about them.
#include "scenario.h"
#include "tests/cases/library/vendor.h"

// what: Two library kernels are given one buffer, which is suspect only if the program allocated
// it.
// kind: race
// severity: warning
// exact: none
SCENARIO(library_shares_its_own_workspace)
{
    int *state = bug ? x : vendor_allocate(N);
    vendor_update(state, a);
    vendor_update(state, b);
}

// what: They are not suspect either if the library made the stream that one of them is on.
// kind: race
// severity: warning
// exact: none
SCENARIO(library_works_on_its_own_stream)
{
    vendor_update(x, bug ? a : vendor_stream());
    vendor_update(x, b);
}

// what: Copies name their bytes, so they race on a library's memory too.
// kind: race
// severity: error
SCENARIO(copies_race_on_a_librarys_memory)
{
    int *state = vendor_allocate(N);
    clear(state, a);
    copy(x, state, bug ? b : a);
}

static __global__ void increment(int *state)
{
    atomicAdd(state, 1);
}

// what: A library's kernel uses the table that it has just uploaded, as cuFFT's do, in a graph that
// the program launches. The program's own kernel would have to wait for the upload.
// kind: race
// severity: warning
SCENARIO(library_table_is_used_in_a_graph)
{
    int *table = vendor_plan();
    cudaGraph_t graph = captured(a, [&] {
        if (bug)
            increment<<<1, 1, 0, a>>>(table);
        else
            vendor_update(table, a);
    });
    CHECK(cudaGraphLaunch(instantiated(graph), a));
}

// what: During a capture, a library sets up its own table, or is left on the legacy stream.
// kind: capture
// severity: warning
SCENARIO(library_plans_during_a_capture)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(a, cudaStreamCaptureModeRelaxed));
    int *table = vendor_plan();
    vendor_update(bug ? x : table, cudaStreamLegacy);
    CHECK(cudaStreamEndCapture(a, &graph));
}
