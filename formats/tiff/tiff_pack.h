/* Turning the pixels of one strip or tile, of any level, into the bytes that the file has. */
#ifndef TP_FORMATS_TIFF_TIFF_PACK_H
#define TP_FORMATS_TIFF_TIFF_PACK_H

#include "formats/tiff/tiff.h"

/* The pixels and their mask each have a directory, and chunks of the same sides. */
enum {
    TP_PART_PIXELS,
    TP_PART_MASK,
    TP_TIFF_PARTS
};

typedef struct tp_tiff_packed {
    const uint8_t *bytes[TP_TIFF_PARTS];
    size_t sizes[TP_TIFF_PARTS];
} tp_tiff_packed;

/* The bytes of a part of a chunk before it is compressed, and the most of all parts after that. */
size_t tp_tiff_plain_bytes(const tp_tiff_chunks *chunks, int part);
size_t tp_tiff_packed_bound(const tp_tiff_chunks *chunks);

/* One thread's working memory. The encoder and the chunks must outlast it. */
typedef struct tp_tiff_packer tp_tiff_packer;

tp_tiff_packer *tp_tiff_packer_create(const tp_encoder *encoder, const tp_tiff_chunks *chunks,
                                      tp_error *error);
void tp_tiff_packer_destroy(tp_tiff_packer *packer); /* accepts NULL */

/* The result lasts until the packer's next call, and as long as the region's pixels. */
bool tp_tiff_pack(tp_tiff_packer *packer, const tp_region *region, tp_tiff_packed *result,
                  tp_error *error);

/* The same for a region that a device has packed as tp_tiff_describe_packing says. */
bool tp_tiff_adopt(tp_tiff_packer *packer, const tp_region *region, const tp_packed *packed,
                   tp_tiff_packed *result, tp_error *error);
bool tp_tiff_describe_packing(const tp_encoder *encoder, const tp_metadata *metadata,
                              tp_packing *packing);

#endif
