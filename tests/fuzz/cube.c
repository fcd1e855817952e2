#include "kernels/cube.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t count;
    free(tp_read_cube(as_file(data, size), &count, NULL));
    return 0;
}
