/* One text as a world file, as an .aux.xml and as GDAL's TIFF tag. */
#include "formats/metadata/affine.h"
#include "formats/metadata/gdal.h"
#include "formats/metadata/ifd.h"
#include "fuzz.h"

/* The input's size chooses the change. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const tp_change change = {
        .from = {9, 7, 1 + (int)(size % 4), TP_DEPTH_U8, (int)(size % 3)},
        .to = {4, 3, 1 + (int)(size / 4 % 4), size % 5 ? TP_DEPTH_U16 : TP_DEPTH_F32, 0},
        .transform = {.origin = {1, 2}, .scale = {0.5, 3}, .skew = {0, size % 13 ? 0 : -1}},
        .gain = size % 7 ? 257 : 1,
        .strip = size % 11 == 0,
        .orientation = (int)(size % 9),
    };
    tp_item item = {.kind = TP_ITEM_TIFF_TAG,
                    .code = TP_TAG_GDAL_METADATA,
                    .type = TIFF_ASCII,
                    .data = (uint8_t *)data,
                    .size = size};
    tp_metadata metadata = {0};
    tp_text made = {0}, lost = {0};
    if (tp_metadata_add(&metadata, item, NULL)) {
        const char *text = (const char *)metadata.items->data;
        tp_affine affine;
        if (tp_world_read(text, &affine, NULL))
            tp_world_write(&affine, &made);
        tp_aux_xml_adapt(text, &metadata, &change, &made, &lost, NULL);
        tp_calibrations_differ(&metadata, &(tp_metadata){0}, false);
        tp_metadata_adapt(&metadata, &change, &lost);
    }
    tp_text_free(&made);
    tp_text_free(&lost);
    tp_metadata_free(&metadata);
    return 0;
}
