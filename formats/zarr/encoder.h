/* The writing side of the format, which formats/zarr/write/ implements. */
#ifndef TP_FORMATS_ZARR_ENCODER_H
#define TP_FORMATS_ZARR_ENCODER_H

#include "formats/common/container.h"

extern const tp_setting tp_zarr_settings[];

bool tp_zarr_open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error);
void *tp_zarr_create_scratch(const tp_encoder *encoder, tp_error *error);
bool tp_zarr_encode_block(const tp_encoder *encoder, void *scratch, const tp_region *region,
                          tp_error *error);
bool tp_zarr_append(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error);
void tp_zarr_destroy_scratch(void *scratch);
bool tp_zarr_end(tp_container_writer *container, tp_error *error);
void tp_zarr_close_writer(void *priv);

#endif
