/* Writing an image as OME-Zarr.
 *
 *   image.c, documents.c   its arrays, and their JSON
 *   assembly.c             rows of planes to chunks, and those to further levels
 *   sink.c                 chunks to files
 *   stored_levels.c        what the levels lack at the end
 *   partial.c              the folder
 *
 * The first frame to begin opens the writer. Frames may then come in any order, and be parts of
 * planes, as long as every file that gets any samples gets all of them. */
#ifndef TP_FORMATS_ZARR_WRITE_WRITER_H
#define TP_FORMATS_ZARR_WRITE_WRITER_H

#include "formats/zarr/write/assembly.h"

typedef struct tp_zarr_writer {
    tp_layout layout; /* of a whole plane */
    tp_zarr_image image;
    tp_partial partial;
    tp_zarr_sink sink;
    tp_zarr_assembly assembly;
} tp_zarr_writer;

/* Once a frame has begun. */
static inline tp_zarr_writer *tp_zarr_writer_of(const tp_container_writer *container)
{
    return container->state->priv;
}

#endif
