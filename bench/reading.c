/* Only reads a file, each thread a block at a time into a buffer of its own.
 *
 *     reading FILE BLOCK_BYTES THREADS */
#include "base/input.h"
#include "base/threads.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct reading {
    tp_input *input;
    size_t block;
    atomic_uint_least64_t claimed, got;
} reading;

static void read_blocks(void *shared, int number)
{
    (void)number;
    reading *r = shared;
    void *buffer = malloc(r->block);
    for (size_t got = 1; buffer && got; r->got += got)
        got = tp_input_read_at(r->input, atomic_fetch_add(&r->claimed, r->block), buffer, r->block);
    free(buffer);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: reading FILE BLOCK_BYTES THREADS\n", stderr);
        return 2;
    }
    tp_error error;
    tp_thread_pool pool = {.monitor = TP_MONITOR};
    tp_thread_group readers = {0};
    reading r = {.input = tp_input_open(argv[1], &error), .block = strtoull(argv[2], NULL, 10)};
    bool ok = r.input && tp_input_make_seekable(r.input, &error) &&
              tp_thread_group_start(&readers, &pool, (int)strtol(argv[3], NULL, 10), read_blocks,
                                    &r, &error);
    tp_thread_group_join(&readers);
    tp_thread_pool_close(&pool);
    ok = ok && (r.got == r.input->size || tp_fail(&error, "not all of it was read"));
    if (!ok)
        fprintf(stderr, "reading: %s: %s\n", argv[1], error.message);
    tp_input_close(r.input);
    return !ok;
}
