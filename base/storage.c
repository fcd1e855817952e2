#include "base/storage.h"

#include "base/temporary.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* From this size on, memory comes straight from the system. malloc would keep what each thread has
 * freed for that thread, and many threads would so hold far more than the budget. */
static const size_t least_mapped = 128 * TP_KIB;

/* A mapping is this much longer than asked for, so that its start can be aligned. */
static const size_t huge_page = 2 * TP_MIB;

static void release(tp_storage *storage)
{
    if (storage->location == TP_IN_FILE)
        close(storage->file);
    else if (storage->origin)
        munmap(storage->origin, storage->bytes + huge_page);
    else
        free(storage->memory);
}

/* A fault on every 4 KiB costs more than filling them, so it asks for huge pages. */
static void map_memory(tp_storage *storage)
{
    uint8_t *start = mmap(NULL, storage->bytes + huge_page, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return;
    storage->origin = start;
    storage->memory = start + (huge_page - (uintptr_t)start % huge_page) % huge_page;
#ifdef MADV_HUGEPAGE
    madvise(storage->memory, storage->bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

tp_storage *tp_storage_create(tp_location location, size_t bytes, tp_error *error)
{
    tp_storage *storage = tp_alloc(1, sizeof *storage, error);
    if (!storage)
        return NULL;
    *storage = (tp_storage){.location = location, .bytes = bytes, .release = release};
    if (location == TP_IN_FILE)
        storage->file = tp_open_temporary(error);
    else if (bytes >= least_mapped)
        map_memory(storage);
    else
        storage->memory = malloc(bytes);
    if (location == TP_IN_FILE ? storage->file >= 0 : storage->memory || tp_no_memory(error))
        return storage;
    free(storage);
    return NULL;
}

void tp_storage_destroy(tp_storage **storage)
{
    while (*storage) {
        tp_storage *first = *storage;
        *storage = first->next;
        first->release(first);
        free(first);
    }
}
