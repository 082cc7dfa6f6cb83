/* A mangled kernel name is read with the right number of parameters, or claims nothing. */
#include "src/model/kernel/signature.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { MOST_PARAMETERS = 6 };
    char *name = input_string(data, size);
    int readings = 0;
    for (size_t count = 1; count <= MOST_PARAMETERS; count++) {
        /* Exactly sized, so that ASan sees a write past the end. */
        enum parameter_type *types = malloc(count * sizeof *types);
        assert(types);
        bool understood = signature_read(name, types, count);
        readings += understood;
        for (size_t i = 0; i < count; i++)
            assert(understood || types[i] == PARAMETER_OTHER);
        free(types);
    }
    assert(readings <= 1);
    free(name);
    return 0;
}
