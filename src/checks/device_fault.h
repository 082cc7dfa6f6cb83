/* device-fault: the first error that leaves CUDA unusable, and the work that can have caused it. */
#pragma once

#include "src/checks/account.h"

/* "an illegal address", ...; NULL if the CUresult is not one of the sticky ones. */
const char *device_fault_words(int result);

/* An earlier finding that may have led to the fault. */
struct precursor {
    enum kind kind;
    struct actor actor;
};

struct fault {
    struct actor met_by;
    int result;
    bool met_by_work;                    /* the failed call was itself a launch, copy or memset */
    uint32_t (*progress)(uint32_t lane); /* --blame, else NULL */
    const struct precursor *precursors;
    size_t precursor_count;
    const char *command; /* the program's command line, quoted for a shell */
};

/* Under the engine lock. NULL if memory runs out. */
struct account *device_fault_check(struct model *model, const struct fault *fault);
