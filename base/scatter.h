/* Bytes that follow each other in a file, but lie apart in memory. */
#ifndef TP_BASE_SCATTER_H
#define TP_BASE_SCATTER_H

#include "base/common.h"

#include <sys/uio.h>

/* `total` bytes in runs of `size`, of which the last may be short, each `stride` after the last. */
typedef struct tp_runs {
    uint8_t *start;
    size_t total, size, stride;
} tp_runs;

/* Unused places are zero. */
typedef struct tp_scatter {
    tp_runs runs[4];
} tp_scatter;

enum {
    TP_SCATTER_BATCH = 256 /* runs in one system call; IOV_MAX is at least 1,024 */
};

static inline tp_runs tp_one_run(const void *data, size_t size)
{
    return (tp_runs){(uint8_t *)data, size, size, size};
}

/* Lists the runs that follow the first `done` bytes, up to `most` bytes. Returns how many. */
static inline int tp_scatter_next(const tp_scatter *scatter, size_t done, size_t most,
                                  struct iovec parts[TP_SCATTER_BATCH])
{
    int count = 0;
    for (int i = 0; i < TP_COUNT(scatter->runs); i++) {
        const tp_runs *runs = &scatter->runs[i];
        for (size_t at = done, size; at < runs->total && count < TP_SCATTER_BATCH && most > 0;
             at += size, most -= size) {
            size = TP_MIN(TP_MIN(runs->size - at % runs->size, runs->total - at), most);
            parts[count++] = (struct iovec){
                runs->start + at / runs->size * runs->stride + at % runs->size, size};
        }
        done -= TP_MIN(done, runs->total);
    }
    return count;
}

#endif
