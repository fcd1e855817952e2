#include "formats/colour/convert.h"
#include "formats/colour/tags.h"
#include "fuzz.h"

/* The input is taken for a profile, for EXIF and for XMP. Its size chooses grey or RGB. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const tp_item_kind kinds[] = {TP_ITEM_PROFILE, TP_ITEM_EXIF, TP_ITEM_XMP};
    const tp_colour_space srgb = {.cicp = TP_CICP_SRGB};
    tp_layout layout = {1, 1, size % 8 < 4 ? 3 : 1, TP_DEPTH_U8, 0};
    bool grey = tp_is_grey(&layout), target_is_grey;
    for (int i = 0; i < TP_COUNT(kinds); i++) {
        tp_metadata metadata = {0}, tagged = {0};
        tp_colour_space space;
        tp_conversion from = {0}, to = {0};
        tp_metadata_add_block(&metadata, kinds[i], data, size, NULL);
        tp_space_of(&metadata, &layout, &space);
        if (tp_space_fits(&space, grey)) {
            tp_conversion_make(&from, &space, &srgb, grey, NULL);
            if (space.profile && tp_check_target(&space, &target_is_grey, NULL) &&
                tp_conversion_make(&to, &srgb, &space, grey, NULL))
                tp_tag_with_profile(&tagged, &space, grey, NULL);
            tp_correct_colour_notes(&metadata, true, NULL);
        }
        free(from.numbers);
        free(to.numbers);
        tp_metadata_free(&tagged);
        tp_metadata_free(&metadata);
    }
    return 0;
}
