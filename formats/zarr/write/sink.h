/* The sink takes complete chunks in any order and on any thread, compresses them and writes their
 * files. A shard waits for all its chunks and has them in the order of its index, so that its bytes
 * do not depend on which came first. */
#ifndef TP_FORMATS_ZARR_WRITE_SINK_H
#define TP_FORMATS_ZARR_WRITE_SINK_H

#include "formats/zarr/ngff.h"
#include "formats/zarr/write/spool.h"
#include "formats/zarr/write/table.h"

typedef struct tp_zarr_sink {
    const tp_zarr_image *image;
    tp_partial *partial;
    bool keeps;                                   /* a file that exists is not written again */
    _Atomic int64_t written[TP_NGFF_MOST_LEVELS]; /* files */

    tp_monitor monitor;
    tp_zarr_table shards;
    tp_spool spool; /* of their compressed chunks */
} tp_zarr_sink;

/* A thread's working memory. Start it zeroed. */
typedef struct tp_zarr_worker {
    tp_zarr_coder coder;
    tp_storage *encoded;
} tp_zarr_worker;

void tp_zarr_worker_close(tp_zarr_worker *worker);

/* About how many bytes that is, with the compressor's tables. */
uint64_t tp_zarr_worker_bytes(const tp_zarr_image *image);

/* For a zeroed sink. Shards get so much memory for the chunks that wait. */
void tp_zarr_sink_open(tp_zarr_sink *sink, const tp_zarr_image *image, tp_partial *partial,
                       bool keeps, uint64_t memory);
void tp_zarr_sink_close(tp_zarr_sink *sink);

/* It pads the samples where the array ends. */
bool tp_zarr_sink_put(tp_zarr_sink *sink, tp_zarr_worker *worker, int level, tp_zarr_point chunk,
                      uint8_t *samples, tp_error *error);

/* Once an open end is known, and no thread is putting: writes the shards that it has completed. */
bool tp_zarr_sink_flush(tp_zarr_sink *sink, tp_error *error);

#endif
