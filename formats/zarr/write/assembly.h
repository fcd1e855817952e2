/* The assembly gathers rows of planes into chunks, in any order. Its threads hand each complete
 * chunk to the sink and halve it into a quarter of a chunk of the next level.
 *
 * Rows wait for memory as long as a complete chunk may still free some. Then they go to a file. */
#ifndef TP_FORMATS_ZARR_WRITE_ASSEMBLY_H
#define TP_FORMATS_ZARR_WRITE_ASSEMBLY_H

#include "formats/zarr/write/sink.h"

typedef struct tp_zarr_assembly {
    tp_zarr_sink *sink;
    const tp_container_writer *container;
    tp_thread_group threads;
    tp_first_error error;

    tp_monitor monitor; /* its condition wakes those who wait for a chunk to be finished */
    pthread_cond_t for_threads;
    tp_zarr_table open;
    tp_zarr_entry *first, *last; /* of the complete chunks that no thread has taken */
    int64_t unfinished;          /* those, and the ones that have been taken */
    bool is_closed;
    tp_spool spool;
} tp_zarr_assembly;

/* About how much memory each of its threads has. */
uint64_t tp_zarr_assembly_thread_bytes(const tp_zarr_image *image);

/* For a zeroed one, whose chunks get so much memory. Close it even if this fails. */
bool tp_zarr_assembly_open(tp_zarr_assembly *assembly, tp_zarr_sink *sink,
                           const tp_container_writer *container, int threads, uint64_t memory,
                           tp_error *error);

/* Finishes the chunks that are complete, and drops the others. Accepts a zeroed one. */
void tp_zarr_assembly_close(tp_zarr_assembly *assembly);

/* Rows of a frame, whose pixels have `samples` channels. */
typedef struct tp_zarr_rows {
    tp_plane plane;
    int samples;
    tp_region region; /* its rectangle is in the whole plane */
    /* The part of the plane that its frame and the others of its files have. A file of a further
     * level is made only if it lies within that. */
    tp_rect part;
} tp_zarr_rows;

/* Any thread may call it. `room` has as many bytes as the rows have within a chunk. */
bool tp_zarr_assembly_add(tp_zarr_assembly *assembly, const tp_zarr_rows *rows, uint8_t *room,
                          tp_error *error);

/* Waits until every complete chunk is finished, also those that have become complete because the
 * image's open end is now known. */
bool tp_zarr_assembly_drain(tp_zarr_assembly *assembly, tp_error *error);

#endif
