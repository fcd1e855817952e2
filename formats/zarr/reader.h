/* A store that is open for reading, as a container whose frames are the planes of one level. */
#ifndef TP_FORMATS_ZARR_READER_H
#define TP_FORMATS_ZARR_READER_H

#include "formats/zarr/cache.h"
#include "formats/zarr/ngff.h"
#include "formats/zarr/node.h"

typedef struct tp_zarr_reader {
    char unread[80]; /* for the container */
    tp_ngff ngff;
    tp_description description;
    tp_zarr_level levels[TP_MAX_LEVELS];
    tp_zarr_cache_settings cache_settings; /* all but the level */

    tp_monitor monitor;
    tp_zarr_cache *caches[TP_MAX_LEVELS]; /* of those that a frame has been opened at */
    struct tp_zarr_plane *open_planes;
    int64_t latest_frame; /* to be opened */
    tp_zarr_progress progress;
} tp_zarr_reader;

bool tp_zarr_open(tp_container *container, tp_error *error);
void tp_zarr_close(void *priv);

/* While opening, once the levels are known: sets the container's `unread`, if the job may write in
 * place. */
void tp_zarr_note_unread(tp_container *container, const tp_zarr_node *node);

bool tp_zarr_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_zarr_decode_region(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_zarr_close_decoder(tp_decoder *decoder);

#endif
