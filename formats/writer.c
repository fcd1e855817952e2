/* What all writers share. */
#include "formats/colour.h"
#include "formats/format.h"

#include <stdlib.h>

static void keep_only(tp_writer *writer, tp_metadata *metadata, unsigned holds)
{
    for (size_t i = 0; i < metadata->count;) {
        tp_item *item = &metadata->items[i];
        if (holds & 1U << item->kind) {
            i++;
        } else {
            tp_list_name(&writer->dropped, item->name);
            tp_metadata_remove(metadata, item);
        }
    }
    bool stated = metadata->per_metre || metadata->resolution[0] != metadata->resolution[1];
    if (metadata->resolution[0] > 0 && stated && !(holds & TP_HOLDS_RESOLUTION))
        tp_list_name(&writer->dropped, "the resolution");
    if (metadata->has_nodata && !(holds & TP_HOLDS_NODATA))
        tp_list_name(&writer->dropped, "the mark that a value means nodata");
    if (metadata->has_background && !(holds & 1U << TP_ITEM_PNG_CHUNK))
        tp_list_name(&writer->dropped, "the background colour");
}

bool tp_writer_open(tp_writer *writer, tp_metadata *metadata, tp_error *error)
{
    unsigned holds = writer->format->holds;
    if (metadata->starved)
        return tp_no_memory(error);
    if (holds & 1U << TP_ITEM_PROFILE && !(holds & 1U << TP_ITEM_PNG_CHUNK) &&
        !tp_profile_from_chunks(metadata, tp_is_grey(&writer->layout), error))
        return false;
    keep_only(writer, metadata, holds);
    writer->part_width = writer->layout.width;
    return writer->format->open_writer(writer, metadata, error);
}

bool tp_writer_finish(tp_writer *writer, tp_metadata *trailer, tp_error *error)
{
    unsigned holds = writer->format->holds; /* only PNG takes metadata after the pixels */
    keep_only(writer, trailer, holds & 1U << TP_ITEM_PNG_CHUNK ? holds : 0);
    return (!writer->format->finish || writer->format->finish(writer, trailer, error)) &&
           (!(writer->dropped.failed || trailer->starved) || tp_no_memory(error));
}

void tp_writer_close(tp_writer *writer)
{
    if (writer->state && writer->format->close_writer)
        writer->format->close_writer(writer);
    else
        free(writer->state);
    tp_text_free(&writer->dropped);
    if (!writer->reel)
        tp_output_close(writer->output);
}
