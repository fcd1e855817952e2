/* An array's metadata: Zarr 2's .zarray and .zattrs, or Zarr 3's zarr.json. */
#ifndef TP_FORMATS_ZARR_ARRAY_H
#define TP_FORMATS_ZARR_ARRAY_H

#include "formats/zarr/json.h"
#include "formats/zarr/zarr.h"

/* `attributes` may be NULL. A codec, a filter or a type that cannot be read is refused by name. */
bool tp_zarr_array_read(tp_zarr_array *array, const json_t *root, const json_t *attributes,
                        tp_error *error);

/* Reads a sample in any of the spellings of a fill value, into the host's byte order. False if it
 * is no value of that depth. */
bool tp_zarr_sample_read(const json_t *value, tp_depth depth, uint8_t sample[8]);

#endif
