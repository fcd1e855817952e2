/* Every frame is whole and replaces the one before. The number of frames and each frame's delay are
 * known only later, so their chunks are written twice. */
#include "formats/png/apng.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The nearest continued fraction whose two parts fit 16 bits. */
static void put_delay(uint8_t *at, double seconds)
{
    double rest = TP_CLAMP(seconds, 1.0 / (UINT16_MAX - 1), UINT16_MAX), wanted = rest;
    double best[2] = {1, 0}, before[2] = {0, 1};
    for (;;) {
        double whole = floor(rest + 1e-6);
        double next[2] = {whole * best[0] + before[0], whole * best[1] + before[1]};
        if (next[0] > UINT16_MAX || next[1] > UINT16_MAX)
            break;
        memcpy(before, best, sizeof best);
        memcpy(best, next, sizeof best);
        if (fabs(best[0] / best[1] - wanted) < 1e-9 || rest - whole < 1e-6)
            break;
        rest = 1 / (rest - whole);
    }
    tp_put(at, 2, false, (uint64_t)best[0]);
    tp_put(at + 2, 2, false, (uint64_t)best[1]);
}

static bool write_fctl(const tp_container_writer *container, int64_t index, tp_error *error)
{
    const tp_apng_writer *writer = container->state->priv;
    uint8_t chunk[TP_PNG_HEAD + TP_APNG_FCTL_BYTES + TP_PNG_TAIL] = {0},
                                                     *data = chunk + TP_PNG_HEAD;
    tp_put_be32(data, writer->fctl_sequence);
    tp_put_be32(data + 4, (uint32_t)writer->layout.width);
    tp_put_be32(data + 8, (uint32_t)writer->layout.height);
    put_delay(data + 20, tp_container_duration(container, index));
    return tp_output_write_at(container->state->output, writer->fctl_at, chunk,
                              tp_png_finish_chunk(chunk, "fcTL", TP_APNG_FCTL_BYTES), error);
}

static bool write_actl(const tp_container_writer *container, tp_error *error)
{
    const tp_apng_writer *writer = container->state->priv;
    uint8_t chunk[TP_PNG_HEAD + TP_APNG_ACTL_BYTES + TP_PNG_TAIL];
    tp_put_be32(chunk + TP_PNG_HEAD, (uint32_t)container->state->frames);
    tp_put_be32(chunk + TP_PNG_HEAD + 4,
                container->source ? (uint32_t)container->source->plays : 0);
    return tp_output_write_at(container->state->output, writer->actl_at, chunk,
                              tp_png_finish_chunk(chunk, "acTL", TP_APNG_ACTL_BYTES), error);
}

static bool check_alike(const tp_layout *first, const tp_layout *now, int64_t number,
                        tp_error *error)
{
    return tp_same_layout(first, now) ||
           tp_fail(error,
                   "frame %" PRId64 " has other channels or another depth than the first; "
                   "state the output's channels and depth",
                   number);
}

void tp_apng_list_dropped(tp_encoder *encoder, const tp_metadata *metadata)
{
    const tp_metadata *first = &((tp_apng_writer *)encoder->container->state->priv)->metadata;
    for (size_t i = 0; i < metadata->count; i++) {
        const tp_item *item = &metadata->items[i];
        const tp_item *kept = i < first->count && strcmp(first->items[i].name, item->name) == 0
                                  ? &first->items[i]
                                  : tp_metadata_find(first, item->kind, item->name);
        if (kept && kept->size == item->size && memcmp(kept->data, item->data, item->size) == 0)
            continue;
        tp_text name = {0};
        tp_text_printf(&name, "%s of later frames", item->name);
        tp_list_name(&encoder->dropped, tp_text_string(&name));
        encoder->dropped.failed |= name.failed;
        tp_text_free(&name);
    }
}

bool tp_apng_begin_frame(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const tp_container_writer *container = encoder->container;
    tp_apng_writer *writer = container->state->priv;
    int64_t index = (int64_t)container->state->frames;
    if (index == 0) {
        writer->layout = encoder->layout;
        writer->actl_at = encoder->output->written;
        if (!tp_metadata_copy(&writer->metadata, metadata, error) || !write_actl(container, error))
            return false;
    } else {
        tp_apng_list_dropped(encoder, metadata);
        if (!tp_container_check_size(container, &writer->layout, &encoder->layout, error) ||
            !check_alike(&writer->layout, &encoder->layout, index + 1, error) ||
            !write_fctl(container, index - 1, error))
            return false;
    }
    static const uint8_t room[TP_PNG_HEAD + TP_APNG_FCTL_BYTES + TP_PNG_TAIL];
    writer->fctl_at = encoder->output->written;
    writer->fctl_sequence = writer->sequence++;
    return tp_output_write(encoder->output, room, sizeof room, error);
}

bool tp_apng_write_data(tp_encoder *encoder, uint8_t *chunk, size_t size, tp_error *error)
{
    tp_apng_writer *writer = encoder->container->state->priv;
    tp_put_be32(chunk + TP_PNG_HEAD, writer->sequence++);
    return tp_output_write(encoder->output, chunk, tp_png_finish_chunk(chunk, "fdAT", size), error);
}

bool tp_apng_end(tp_container_writer *container, tp_error *error)
{
    uint8_t end[TP_PNG_HEAD + TP_PNG_TAIL];
    return write_fctl(container, (int64_t)container->state->frames - 1, error) &&
           write_actl(container, error) &&
           tp_output_write(container->state->output, end, tp_png_finish_chunk(end, "IEND", 0),
                           error);
}

void tp_apng_close_writer(void *priv)
{
    tp_metadata_free(&((tp_apng_writer *)priv)->metadata);
    free(priv);
}
