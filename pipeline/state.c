#include "pipeline/state.h"

#include "base/temporary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The file is written whole first, since a full disk under a mapping would be a signal. */
static void *map_file(size_t bytes, tp_error *error)
{
    static const uint8_t zeros[64 * TP_KIB];
    int file = tp_open_temporary(error);
    if (file < 0)
        return NULL;
    ssize_t put = 0;
    for (size_t done = 0; done < bytes && (put >= 0 || errno == EINTR);
         done += (size_t)TP_MAX(put, 0))
        put = write(file, zeros, TP_MIN(sizeof zeros, bytes - done));
    void *memory =
        put < 0 ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        tp_fail(error, "cannot keep %s between passes in a temporary file: %s; TMPDIR says where",
                tp_size_text(bytes).text, strerror(errno));
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

bool tp_state_allocate(tp_state *state, tp_home home, tp_device *device, tp_error *error)
{
    state->home = home;
    if (state->bytes == 0)
        return true;
    if (home == TP_ON_DEVICE)
        return (state->buffer =
                    tp_device_buffer(device, CL_MEM_READ_WRITE, state->bytes, NULL, error)) ||
               tp_fail_in(error, "%s", device->info.name);
    state->memory =
        home == TP_IN_MEMORY ? tp_alloc(state->bytes, 1, error) : map_file(state->bytes, error);
    return state->memory != NULL;
}

void tp_state_free(tp_state *state)
{
    tp_release_buffer(&state->buffer);
    if (state->memory && state->home == TP_IN_FILE)
        munmap(state->memory, state->bytes);
    else
        free(state->memory);
}

bool tp_state_lend(const tp_state *state, cl_mem *kept, tp_store *window, tp_error *error)
{
    *kept = state->buffer;
    return state->buffer ||
           tp_store_borrow(window, &(tp_image){state->picture.layout, state->memory, 0}, false,
                           error);
}
