/* Zarr's row in the table of formats. */
#include "formats/zarr/reader.h"

const tp_format tp_zarr_format = {
    .name = "Zarr",
    .extensions = {"zarr"},
    .container = &(const tp_container_format){.open = tp_zarr_open,
                                              .reads_levels = true,
                                              .close = tp_zarr_close},
    .open_decoder = tp_zarr_open_decoder,
    .decode = tp_zarr_decode_region,
    .close_decoder = tp_zarr_close_decoder,
};
