#include "formats/colour/space.h"
#include "formats/whole/whole.h"

#include <stdlib.h>

void *tp_whole_open(tp_container *container, size_t priv_bytes, tp_error *error)
{
    tp_input *input = container->state->input;
    uint64_t limit = container->state->settings.whole_limit;
    tp_whole_file *file = container->state->priv = tp_alloc(1, priv_bytes, error);
    if (!file || !tp_input_make_seekable(input, error))
        return NULL;
    if (input->size > limit) {
        tp_fail(error, "%s files are read whole, which needs %s; the memory limit is %s",
                container->format->name, tp_size_text(input->size).text, tp_size_text(limit).text);
        return NULL;
    }
    file->data = tp_alloc(input->size, 1, error);
    if (!file->data)
        return NULL;
    file->size = tp_input_read_at(input, 0, file->data, input->size);
    return file;
}

void tp_whole_close(tp_whole_file *file)
{
    tp_metadata_free(&file->metadata);
    free(file->data);
    free(file);
}

static bool hold_frame(tp_decoder *decoder, const tp_container *container, tp_error *error)
{
    const tp_whole_file *file = container->state->priv;
    uint64_t working = tp_image_pixels(&file->layout) * (uint64_t)file->working_size;
    return tp_decoder_may_hold(decoder, file->size + tp_image_bytes(&file->layout) + working,
                               container->format->name, error);
}

bool tp_whole_check(const tp_container *container, tp_error *error)
{
    const tp_whole_file *file = container->state->priv;
    tp_decoder trial = container->state->settings;
    return tp_layout_check(&file->layout, error) && hold_frame(&trial, container, error);
}

bool tp_whole_open_decoder(tp_decoder *decoder, tp_error *error)
{
    const tp_whole_file *file = decoder->container->state->priv;
    decoder->layout = file->layout;
    decoder->orientation = file->orientation;
    decoder->order = TP_ORDER_WHOLE;
    return tp_metadata_copy(&decoder->metadata, &file->metadata, error) &&
           hold_frame(decoder, decoder->container, error);
}

/* An offset or JPEG's "Exif" may come first. 0 if there is no header, which is reported later. */
static size_t find_tiff_header(const uint8_t *data, size_t size)
{
    for (size_t at = 0; at + 4 <= size; at++) {
        if (memcmp(data + at, "II*\0", 4) == 0 || memcmp(data + at, "MM\0*", 4) == 0)
            return at;
    }
    return 0;
}

bool tp_whole_add_block(tp_whole_file *file, tp_item_kind kind, const uint8_t *data, size_t size,
                        tp_error *error)
{
    size_t skip = kind == TP_ITEM_EXIF ? find_tiff_header(data, size) : 0;
    return size == 0 || tp_metadata_find(&file->metadata, kind, NULL) ||
           tp_metadata_add_block(&file->metadata, kind, data + skip, size - skip, error);
}

void tp_whole_set_cicp(tp_whole_file *file, int primaries, int transfer)
{
    tp_cicp cicp = {primaries, transfer};
    bool is_srgb = (primaries == TP_PRIMARIES_BT709 || primaries == TP_CICP_UNSPECIFIED) &&
                   (transfer == TP_TRANSFER_SRGB || transfer == TP_CICP_UNSPECIFIED);
    if (!is_srgb && !tp_metadata_find(&file->metadata, TP_ITEM_PROFILE, NULL))
        file->metadata.cicp = cicp;
}

bool tp_whole_time_frame(tp_container *container, int64_t ticks, int64_t over, int64_t under,
                         tp_error *error)
{
    const int most_frames = 1 << 20;
    tp_whole_file *file = container->state->priv;
    tp_timing *timing = &container->state->timing;
    if (over <= 0 || under <= 0 || over > INT32_MAX || under > INT32_MAX || ticks < 0 ||
        ticks > UINT32_MAX)
        return tp_fail(error, "the timing of its frames is damaged");
    if (timing->count > (size_t)most_frames)
        return tp_fail(error, "it is over the limit of %d frames", most_frames);
    if (timing->count == 0 && !tp_container_add_time(container, 0, error))
        return false;
    file->ticks += ticks ? ticks : TP_DIV_UP(under, 10 * over); /* browsers show it for 0.1 s */
    double end = (double)file->ticks * (double)over / (double)under;
    container->frames = (int64_t)timing->count;
    container->serial = container->frames > 1;
    timing->base[0] = (int)over;
    timing->base[1] = (int)under;
    if (container->frames > 1)
        tp_nearest_fraction((double)container->frames / end, container->fps);
    return tp_container_add_time(container, end, error);
}

void tp_whole_warn(const tp_container *container, const char *cause)
{
    const tp_decoder *settings = &container->state->settings;
    tp_warn(settings->observer, "%s: %s", settings->name, cause);
}

bool tp_has_brand(const uint8_t *start, size_t size, const char *brand)
{
    const size_t major_at = 8, version_at = 12;
    if (size < major_at || memcmp(start + 4, "ftyp", 4) != 0)
        return false;
    for (size_t at = major_at; at + 4 <= TP_MIN(size, tp_get_be32(start)); at += 4) {
        if (at != version_at && memcmp(start + at, brand, 4) == 0)
            return true;
    }
    return false;
}

bool tp_boxes_are_cut(const tp_whole_file *file)
{
    const size_t head = 8;
    for (size_t at = 0; at < file->size;) {
        size_t left = file->size - at;
        uint64_t size = left < head ? head : tp_get_be32(file->data + at);
        if (size == 1) /* a size of 64 bits follows the type */
            size = left < 2 * head ? 2 * head : tp_get(file->data + at + head, 8, false);
        if (size < head || size > left) /* a size of 0 stands for the rest of the file */
            return size > left;
        at += size;
    }
    return false;
}
