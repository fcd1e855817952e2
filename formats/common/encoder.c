/* What all encoders share. */
#include "formats/common/container.h"
#include "formats/common/pyramids.h"
#include "formats/metadata/colour.h"
#include "formats/metadata/exif.h"
#include "formats/metadata/xmp.h"
#include "formats/microscopy/description.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool exif_has_resolution(tp_metadata *metadata)
{
    tp_item *exif = tp_metadata_find(metadata, TP_ITEM_EXIF, NULL);
    return exif && tp_exif_take_facts(metadata, exif).resolution[0] > 0;
}

static void list_display_window(const tp_film *film, tp_text *dropped)
{
    char name[128];
    const tp_rect *shown = &film->display;
    snprintf(name, sizeof name, "the display window (%dx%d at %d,%d of the input)", shown->width,
             shown->height, shown->x - film->origin[0], shown->y - film->origin[1]);
    tp_list_name(dropped, name);
}

static void keep_only(tp_encoder *encoder, tp_metadata *metadata, unsigned holds)
{
    for (size_t i = 0; i < metadata->count;) {
        tp_item *item = &metadata->items[i];
        if (holds & 1U << item->kind) {
            i++;
        } else {
            /* Without a name, nobody would miss it. */
            if (*item->name && !(item->traits & TP_TIMING && encoder->format->is_video))
                tp_list_name(&encoder->dropped, item->name);
            tp_metadata_remove(metadata, item);
        }
    }
    bool stated = metadata->per_metre || (metadata->resolution[0] != metadata->resolution[1] &&
                                          !(holds & TP_HOLDS_ASPECT));
    if (metadata->resolution[0] > 0 && stated && !(holds & TP_HOLDS_RESOLUTION) &&
        !exif_has_resolution(metadata))
        tp_list_name(&encoder->dropped, "the resolution");
    if (metadata->film.has_windows && !(holds & TP_HOLDS_LIGHT))
        list_display_window(&metadata->film, &encoder->dropped);
    if (metadata->has_nodata && !(holds & TP_HOLDS_NODATA))
        tp_list_name(&encoder->dropped, "the mark that a value means nodata");
    if (metadata->has_background && !(holds & 1U << TP_ITEM_PNG_CHUNK))
        tp_list_name(&encoder->dropped, "the background colour");
}

/* A description of a file's dimensions is true only in a file of the same pages. */
static void drop_false_descriptions(tp_encoder *encoder, tp_metadata *metadata)
{
    const tp_container_writer *container = encoder->container;
    const tp_container *source = container->source;
    bool alone = !container->format->holds_frames || container->planned == 1;
    bool all = source && source->format == container->format && container->first == 0 &&
               (container->count == 0 || container->count >= source->frames) &&
               (container->planned == 0 || container->planned == (uint64_t)source->frames);
    for (size_t i = metadata->count; i-- > 0;) {
        tp_item *item = &metadata->items[i];
        if (item->kind == TP_ITEM_TEXT && item->traits & TP_DEPENDS_ON_LAYOUT && !all &&
            (!alone || item->traits & TP_DEPENDS_ON_PAGES)) {
            if (tp_states_axes(item))
                tp_list_name(&encoder->dropped, "the description of the input's axes");
            tp_metadata_remove(metadata, item);
        }
    }
}

bool tp_container_begin_frame(tp_container_writer *container, tp_encoder *encoder,
                              tp_metadata *metadata, tp_error *error)
{
    if (!container->state && !(container->state = tp_alloc(1, sizeof *container->state, error)))
        return false;
    tp_container_writer_state *state = container->state;
    if (state->frames > 0 && !container->format->holds_frames && !tp_is_stream(container->path))
        return tp_misuse(error, "%s holds only one image", container->format->name);
    if (!state->output && !container->format->is_folder &&
        !(state->output = tp_output_open(container->path, container->pending, error)))
        return false;
    const tp_container_format *hooks = container->format->container;
    if (hooks && hooks->writer_bytes && !state->priv &&
        !(state->priv = tp_alloc(1, hooks->writer_bytes, error)))
        return false;
    if (state->frames == 0 && !container->fps[0])
        memcpy(container->fps, metadata->film.fps, sizeof container->fps);
    encoder->container = container;
    encoder->output = state->output;
    drop_false_descriptions(encoder, metadata);
    unsigned holds = encoder->format->holds;
    if (holds & 1U << TP_ITEM_XMP && !(holds & 1U << TP_ITEM_JPEG_SEGMENT))
        tp_xmp_disown_extension(metadata, &encoder->dropped);
    if (metadata->out_of_memory)
        return tp_no_memory(error);
    if (holds & 1U << TP_ITEM_PROFILE && !(holds & 1U << TP_ITEM_PNG_CHUNK) &&
        !tp_profile_from_chunks(metadata, tp_is_grey(&encoder->layout), error))
        return false;
    keep_only(encoder, metadata, holds);
    if (state->frames == 0)
        tp_warn_of_pyramid(encoder, metadata);
    encoder->block_width = encoder->layout.width;
    bool ok = encoder->format->open_encoder(encoder, metadata, error);
    if (encoder->order == TP_ORDER_WHOLE)
        encoder->block_rows = encoder->layout.height;
    return ok;
}

bool tp_container_end_frame(tp_container_writer *container, tp_encoder *encoder,
                            tp_metadata *trailer, tp_error *error)
{
    tp_metadata none = {0};
    trailer = trailer ? trailer : &none;
    unsigned holds = encoder->format->holds; /* only PNG takes metadata after the pixels */
    keep_only(encoder, trailer, holds & 1U << TP_ITEM_PNG_CHUNK ? holds : 0);
    bool ok = (!encoder->format->finish || encoder->format->finish(encoder, trailer, error)) &&
              (!(encoder->dropped.failed || trailer->out_of_memory) || tp_no_memory(error));
    container->state->frames += ok;
    return ok;
}

const int *tp_container_rate(const tp_container_writer *container)
{
    static const int usual[] = {25, 1};
    const int *asked = container->observer->options->fps;
    return asked[0] > 0 ? asked : container->fps[0] ? container->fps : usual;
}

double tp_container_duration(const tp_container_writer *container, int64_t index)
{
    const int *fps = tp_container_rate(container);
    const tp_container *source = container->source;
    double start, end;
    if (source && (int64_t)fps[0] * source->fps[1] == (int64_t)fps[1] * source->fps[0] &&
        tp_container_time(source, container->first + index, &start) &&
        tp_container_time(source, container->first + index + 1, &end) && end > start)
        return end - start;
    return (double)TP_MAX(fps[1], 1) / fps[0];
}

bool tp_container_check_size(const tp_container_writer *container, const tp_layout *first,
                             const tp_layout *now, tp_error *error)
{
    return (first->width == now->width && first->height == now->height) ||
           tp_fail(error,
                   "frame %" PRIu64 " is %dx%d, but the animation is %dx%d; "
                   "add the stage resize:%d,%d,mode=stretch, or end OUT with / for a file each",
                   container->state->frames + 1, now->width, now->height, first->width,
                   first->height, first->width, first->height);
}

void tp_encoder_close(tp_encoder *encoder)
{
    if (encoder->state && encoder->format->close_encoder)
        encoder->format->close_encoder(encoder);
    else
        free(encoder->state);
    tp_text_free(&encoder->dropped);
}
