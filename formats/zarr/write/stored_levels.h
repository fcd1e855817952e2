/* Making the files that a store's levels still lack, each from the stored level before it. */
#ifndef TP_FORMATS_ZARR_WRITE_STORED_LEVELS_H
#define TP_FORMATS_ZARR_WRITE_STORED_LEVELS_H

#include "formats/zarr/write/sink.h"

/* Fails if the full size lacks a file. It uses as many threads as fit that much memory. */
bool tp_zarr_complete_levels(tp_zarr_sink *sink, const tp_container_writer *container,
                             uint64_t memory, tp_error *error);

#endif
