#include "formats/zarr/write/writer.h"

#include "formats/zarr/encoder.h"
#include "formats/zarr/write/stored_levels.h"

#include <inttypes.h>
#include <stdlib.h>

_Static_assert(TP_LITTLE_ENDIAN, "samples and indexes are written in the host's byte order");

const tp_setting tp_zarr_settings[] = {
    {"chunk", TP_SETTING_SHAPE, .low = 1, .high = TP_MAX_HEIGHT},
    {"shard", TP_SETTING_SHAPE, .low = 0, .high = TP_MAX_HEIGHT},
    {"version", TP_SETTING_CHOICE, .choices = "0.4|0.5"},
    {0},
};

/* ---- Opening ---- */

static bool open_folder(tp_zarr_writer *writer, const tp_container_writer *container,
                        tp_error *error)
{
    const tp_folder_request *request = &container->folder;
    tp_text arrays = {0}, record = {0};
    tp_zarr_array_document(&writer->image, 0, &arrays);
    tp_text_printf(&record, "%sshape, type, chunk or codec is: %08" PRIx32 "\n", request->record,
                   tp_crc32(0, (const uint8_t *)tp_text_string(&arrays), arrays.length));
    tp_partial_use use = request->is_shard  ? TP_PARTIAL_SHARE
                         : request->resumes ? TP_PARTIAL_RESUME
                                            : TP_PARTIAL_AFRESH;
    bool ok = arrays.failed || record.failed
                  ? tp_no_memory(error)
                  : tp_partial_open(&writer->partial, container->path, record.data, use, error);
    tp_text_free(&arrays);
    tp_text_free(&record);
    return ok;
}

/* The threads get up to a third of the memory. Shards share the rest with the chunks. */
static bool open_writer(tp_zarr_writer *writer, const tp_encoder *encoder,
                        const tp_metadata *metadata, tp_error *error)
{
    const tp_container_writer *container = encoder->container;
    const tp_folder_request *request = &container->folder;
    const tp_zarr_image *image = &writer->image;
    if (tp_is_stream(container->path))
        return tp_misuse(error, "a Zarr store is a folder, so it cannot go to a stream");
    if (!tp_zarr_image_init(&writer->image, container, &writer->layout, metadata, error))
        return false;
    uint64_t each = tp_zarr_assembly_thread_bytes(image);
    if (each > encoder->whole_limit)
        return tp_fail(error,
                       "writing a chunk takes %s, which is over the memory limit of %s; raise "
                       "that, or set a smaller chunk",
                       tp_size_text(each).text, tp_size_text(encoder->whole_limit).text);
    uint64_t threads = TP_CLAMP(request->memory / 3 / each, 1, (uint64_t)request->threads);
    uint64_t rest = request->memory - TP_MIN(threads * each, request->memory);
    uint64_t for_shards = image->array.is_sharded ? rest / 2 : 0;
    if (!open_folder(writer, container, error))
        return false;
    tp_zarr_sink_open(&writer->sink, image, &writer->partial,
                      request->resumes && writer->partial.is_joined, for_shards);
    return tp_zarr_assembly_open(&writer->assembly, &writer->sink, container, (int)threads,
                                 rest - for_shards, error);
}

static bool check_alike(const tp_layout *first, const tp_layout *now, int64_t index,
                        tp_error *error)
{
    if (first->width != now->width || first->height != now->height)
        return tp_fail(error,
                       "frame %" PRId64 " is %dx%d, but the store's planes are %dx%d; add the "
                       "stage resize:%d,%d,mode=stretch, or write a store for each",
                       index + 1, now->width, now->height, first->width, first->height,
                       first->width, first->height);
    return tp_same_layout(first, now) ||
           tp_fail(error,
                   "frame %" PRId64 " has other channels or another depth than the first; state "
                   "both for the output",
                   index + 1);
}

bool tp_zarr_open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    tp_container_writer *container = encoder->container;
    const tp_volume *volume = &container->volume;
    tp_frame_place place = metadata->place;
    tp_layout whole = encoder->layout;
    if (place.whole[0]) {
        whole.width = place.whole[0];
        whole.height = place.whole[1];
    } else {
        place.index = (int64_t)container->state->frames;
    }
    if (!container->state->priv) {
        tp_zarr_writer *made = container->state->priv = tp_alloc(1, sizeof *made, error);
        if (!made)
            return false;
        made->layout = whole;
        if (!open_writer(made, encoder, metadata, error))
            return false;
    }
    const tp_zarr_writer *writer = tp_zarr_writer_of(container);
    tp_plane plane = tp_volume_plane(volume, place.index);
    if (!writer->assembly.threads.pool)
        return tp_fail(error, "it could not be begun");
    if (plane.series > 0 || plane.at[TP_PLANE_T] >= writer->image.size.at[TP_ZARR_T])
        return tp_fail(error, "there are more frames than the input has stated");
    tp_zarr_rows *rows = NULL;
    if (!check_alike(&writer->layout, &whole, place.index, error) ||
        !(rows = encoder->state = tp_alloc(1, sizeof *rows, error)))
        return false;
    *rows =
        (tp_zarr_rows){plane, whole.channels + whole.bands,
                       .part = {place.x, place.y, encoder->layout.width, encoder->layout.height}};
    encoder->order = TP_ORDER_ROWS;
    if (!container->folder.is_reserved)
        encoder->held_bytes =
            TP_MIN(container->folder.memory, 4 * tp_image_bytes(&whole) + 4 * TP_MIB);
    return true;
}

/* ---- Blocks ---- */

void *tp_zarr_create_scratch(const tp_encoder *encoder, tp_error *error)
{
    const tp_zarr_image *image = &tp_zarr_writer_of(encoder->container)->image;
    return tp_alloc((size_t)TP_MIN(encoder->block_rows, image->chunk.at[TP_ZARR_Y]),
                    image->sample_bytes * (size_t)image->chunk.at[TP_ZARR_X], error);
}

void tp_zarr_destroy_scratch(void *scratch)
{
    free(scratch);
}

bool tp_zarr_encode_block(const tp_encoder *encoder, void *scratch, const tp_region *region,
                          tp_error *error)
{
    tp_zarr_rows rows = *(const tp_zarr_rows *)encoder->state;
    rows.region = *region;
    rows.region.rect.x += rows.part.x;
    rows.region.rect.y += rows.part.y;
    return tp_zarr_assembly_add(&tp_zarr_writer_of(encoder->container)->assembly, &rows, scratch,
                                error);
}

/* The block is in its chunks already, and those have no order. */
bool tp_zarr_append(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error)
{
    (void)scratch, (void)region;
    return tp_first_error_check(&tp_zarr_writer_of(encoder->container)->assembly.error, error);
}

/* ---- The end ---- */

bool tp_zarr_end(tp_container_writer *container, tp_error *error)
{
    tp_zarr_writer *writer = tp_zarr_writer_of(container);
    int *times = &writer->image.size.at[TP_ZARR_T];
    if (!tp_zarr_assembly_drain(&writer->assembly, error))
        return false;
    if (*times == TP_ZARR_OPEN_END) {
        *times = (int)container->state->frames;
        if (!tp_zarr_assembly_drain(&writer->assembly, error) ||
            !tp_zarr_sink_flush(&writer->sink, error))
            return false;
    }
    container->volume.axes.size[TP_PLANE_T] = *times;
    tp_zarr_assembly_close(&writer->assembly);
    bool ok =
        container->folder.is_shard ||
        (tp_zarr_complete_levels(&writer->sink, container,
                                 container->folder.memory - writer->sink.spool.limit, error) &&
         tp_zarr_write_documents(&writer->image, &container->volume, &writer->partial, error) &&
         tp_not_cancelled(&container->pending->abandoned, error) &&
         tp_partial_commit(&writer->partial, container->observer->options->in_place, error));
    container->bytes = ok ? writer->partial.bytes : 0;
    return ok;
}

void tp_zarr_close_writer(void *priv)
{
    tp_zarr_writer *writer = priv;
    tp_zarr_assembly_close(&writer->assembly);
    tp_zarr_sink_close(&writer->sink);
    tp_partial_close(&writer->partial);
    free(writer);
}
