/* Zarr's row in the table of formats. */
#include "formats/zarr/encoder.h"
#include "formats/zarr/reader.h"

const tp_format tp_zarr_format = {
    .name = "Zarr",
    .extensions = {"zarr", "ome.zarr"},
    .container = &(const tp_container_format){.open = tp_zarr_open,
                                              .reads_levels = true,
                                              .close = tp_zarr_close,
                                              .end = tp_zarr_end,
                                              .close_writer = tp_zarr_close_writer},
    .open_decoder = tp_zarr_open_decoder,
    .decode = tp_zarr_decode_region,
    .close_decoder = tp_zarr_close_decoder,

    .depths = TP_ALL_DEPTHS,
    .channels = TP_ANY_CHANNELS,
    .holds = TP_HOLDS_VOLUME | TP_HOLDS_RESOLUTION | TP_HOLDS_BANDS | TP_HOLDS_NODATA,
    .holds_frames = true,
    .writes_levels = TP_LEVELS_BY_DEFAULT,
    .is_folder = true,
    .codecs = "none|gzip|zstd|blosc",
    .settings = tp_zarr_settings,
    .open_encoder = tp_zarr_open_encoder,
    .create_scratch = tp_zarr_create_scratch,
    .encode = tp_zarr_encode_block,
    .append = tp_zarr_append,
    .destroy_scratch = tp_zarr_destroy_scratch,
};
