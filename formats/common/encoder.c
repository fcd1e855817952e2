/* What all encoders share. */
#include "formats/common/format.h"
#include "formats/metadata/colour.h"

#include <stdlib.h>

static void keep_only(tp_encoder *encoder, tp_metadata *metadata, unsigned holds)
{
    for (size_t i = 0; i < metadata->count;) {
        tp_item *item = &metadata->items[i];
        if (holds & 1U << item->kind) {
            i++;
        } else {
            tp_list_name(&encoder->dropped, item->name);
            tp_metadata_remove(metadata, item);
        }
    }
    bool stated = metadata->per_metre || metadata->resolution[0] != metadata->resolution[1];
    if (metadata->resolution[0] > 0 && stated && !(holds & TP_HOLDS_RESOLUTION))
        tp_list_name(&encoder->dropped, "the resolution");
    if (metadata->has_nodata && !(holds & TP_HOLDS_NODATA))
        tp_list_name(&encoder->dropped, "the mark that a value means nodata");
    if (metadata->has_background && !(holds & 1U << TP_ITEM_PNG_CHUNK))
        tp_list_name(&encoder->dropped, "the background colour");
}

bool tp_encoder_open(tp_encoder *encoder, tp_metadata *metadata, tp_error *error)
{
    unsigned holds = encoder->format->holds;
    if (metadata->starved)
        return tp_no_memory(error);
    if (holds & 1U << TP_ITEM_PROFILE && !(holds & 1U << TP_ITEM_PNG_CHUNK) &&
        !tp_profile_from_chunks(metadata, tp_is_grey(&encoder->layout), error))
        return false;
    keep_only(encoder, metadata, holds);
    encoder->block_width = encoder->layout.width;
    bool ok = encoder->format->open_encoder(encoder, metadata, error);
    if (encoder->order == TP_ORDER_WHOLE)
        encoder->block_rows = encoder->layout.height;
    return ok;
}

bool tp_encoder_finish(tp_encoder *encoder, tp_metadata *trailer, tp_error *error)
{
    unsigned holds = encoder->format->holds; /* only PNG takes metadata after the pixels */
    keep_only(encoder, trailer, holds & 1U << TP_ITEM_PNG_CHUNK ? holds : 0);
    return (!encoder->format->finish || encoder->format->finish(encoder, trailer, error)) &&
           (!(encoder->dropped.failed || trailer->starved) || tp_no_memory(error));
}

void tp_encoder_close(tp_encoder *encoder)
{
    if (encoder->state && encoder->format->close_encoder)
        encoder->format->close_encoder(encoder);
    else
        free(encoder->state);
    tp_text_free(&encoder->dropped);
    if (!encoder->container)
        tp_output_close(encoder->output);
}
