/* What each of an input's files holds, by its headers. */
#include "formats/colour/tags.h"
#include "formats/fits/fits.h"
#include "formats/metadata/effects.h"
#include "formats/metadata/geotiff.h"
#include "formats/microscopy/volumes.h"
#include "formats/select/set.h"
#include "formats/select/view.h"
#include "formats/video/video.h"
#include "formats/video/y4m.h"
#include "pipeline/core/decoding.h"
#include "pipeline/core/run.h"
#include "pipeline/paths/find.h"
#include "pipeline/paths/routing.h"

#include <lcms2.h>
#include <stdlib.h>

typedef struct inspection {
    void (*each)(void *user, const tp_file_info *file);
    void *user;
    tp_run run;
    tp_container container;
    tp_decoder decoder;
    tp_volume volume;
    struct tp_channel_info *channels;
} inspection;

/* Only decoding counts a video's frames, so a long one is left at what its header suggests. */
static bool count_frames(tp_container *container, tp_error *error)
{
    const double most_pixels = 1e9;
    if (container->frames || !container->is_video)
        return true;
    const tp_video *video = container->state->priv;
    tp_layout seen = tp_seen_layout(&video->layout, &video->yuv);
    bool is_live = container->format == &tp_y4m_format && !S_ISREG(container->status.st_mode);
    return is_live || (double)container->estimate * seen.width * seen.height > most_pixels ||
           tp_container_count(container, error);
}

/* The first series that the container presents. */
static tp_part first_part(const tp_container *container, const tp_file_info *info)
{
    const tp_axes *axes = &container->axes;
    tp_plane low = tp_plane_of_rank(axes, tp_rank_of_frame(axes, 0)), high = low;
    tp_part part = {.series = low.series, .count = info->frames, .has_axes = true};
    for (int64_t i = 0; axes->ranks && i < container->frames; i++) {
        tp_plane plane = tp_plane_of_rank(axes, axes->ranks[i]);
        for (int axis = 0; plane.series == part.series && axis < TP_AXES; axis++) {
            low.at[axis] = TP_MIN(low.at[axis], plane.at[axis]);
            high.at[axis] = TP_MAX(high.at[axis], plane.at[axis]);
        }
    }
    for (int axis = 0; axis < TP_AXES; axis++) {
        part.start[axis] = low.at[axis];
        part.size[axis] =
            axes->ranks ? high.at[axis] - low.at[axis] + 1 : TP_MAX(axes->size[axis], 1);
    }
    tp_part_in_file(container, &part);
    return part;
}

/* What a copy of the container would say of itself. */
static bool find_volume(const tp_decoder *decoder, const tp_file_info *info, tp_volume *volume,
                        tp_error *error)
{
    const tp_container *container = decoder->container;
    const tp_description *description = container->description;
    const tp_metadata *metadata = &decoder->metadata;
    tp_part part = first_part(container, info);
    part.gain = 1;
    part.change =
        (tp_change){info->layout, info->layout, TP_IDENTITY, .orientation = metadata->orientation};
    tp_change_from_full_size(&part.change, metadata);
    tp_text lost = {0};
    bool ok =
        tp_volume_of_input(volume, description, part.series, metadata, &info->layout, error) &&
        tp_volume_follow(volume, &part, &container->axes, description && description->is_turned,
                         &lost, error);
    tp_text_free(&lost);
    return ok;
}

static void describe_axes(const tp_container *container, const tp_volume *volume,
                          tp_file_info *info)
{
    const int *size = volume->axes.size;
    info->series_count = tp_count_series(container);
    bool is_stated = tp_is_hyperstack(&container->axes) || info->series_count > 1;
    info->axis_t = is_stated ? size[TP_PLANE_T] : info->frames;
    info->axis_z = size[TP_PLANE_Z];
    info->axis_c = size[TP_PLANE_C];
    const int64_t sizes[TP_AXES] = {info->axis_c, info->axis_z, info->axis_t};
    int64_t planes = 1;
    for (int i = 0; i < TP_AXES; i++) {
        int axis = is_stated ? (int)container->axes.order[i] : i;
        info->axis_strides[TP_PLANE_T - axis] = planes;
        planes *= sizes[axis];
    }
    if (planes > info->frames)
        memset(info->axis_strides, 0, sizeof info->axis_strides);
}

static void describe_sizes(const tp_metadata *metadata, const tp_volume *volume, tp_file_info *info)
{
    for (int axis = 0; axis < 2 && metadata->per_metre && metadata->resolution[axis] > 0; axis++)
        info->pixel_size[axis] =
            1e6 / metadata->resolution[axis] *
            tp_level_step(metadata, tp_stored_axis(metadata->orientation, axis));
    for (int axis = 0; axis < 3; axis++) {
        if (volume->step[axis] > 0)
            (void)tp_parse_number(tp_measure_text(volume->step[axis]).text,
                                  &info->pixel_size[axis]);
    }
    info->interval = volume->step[TP_MEASURE_T];
    tp_affine affine;
    info->has_geotransform = tp_geotiff_affine(metadata, &affine);
    for (int i = 0; info->has_geotransform && i < TP_COUNT(info->geotransform); i++)
        info->geotransform[i] =
            affine.terms[i / 3][i % 3] * (i % 3 ? tp_level_step(metadata, i % 3 - 1) : 1);
}

/* To be freed. */
static struct tp_channel_info *list_channels(const tp_volume *volume, int *count, tp_error *error)
{
    struct tp_channel_info *channels =
        tp_alloc((size_t)volume->channel_count + 1, sizeof *channels, error);
    *count = 0;
    for (int i = 0; channels && i < volume->channel_count; i++) {
        const tp_volume_channel *own = &volume->channels[i];
        const uint8_t *rgb = own->colour;
        channels[i] =
            (struct tp_channel_info){*own->name ? own->name : NULL,
                                     own->has_colour ? rgb[0] << 16 | rgb[1] << 8 | rgb[2] : -1};
        if (*own->name || own->has_colour)
            *count = volume->channel_count;
    }
    return channels;
}

static void describe_colour(const tp_decoder *decoder, tp_file_info *info, char *name, size_t room)
{
    tp_colour_space space;
    tp_space_of(&decoder->metadata, &info->layout, &space);
    tp_cicp cicp = space.cicp;
    if (space.profile || space.gamma || space.points[0])
        cicp = tp_space_cicp(&space);
    if (decoder->container->is_video) /* its own tags, though everyday ones pass for sRGB */
        cicp = decoder->metadata.cicp;
    info->primaries = cicp.primaries;
    info->transfer = cicp.transfer;
    info->matrix = decoder->yuv.bits && !decoder->yuv.mono ? decoder->yuv.matrix : 0;
    void *profile = space.profile ? tp_space_open(&space, tp_is_grey(&info->layout)) : NULL;
    if (profile) {
        cmsGetProfileInfoASCII(profile, cmsInfoDescription, "en", "US", name, (unsigned)room);
        cmsCloseProfile(profile);
    }
    info->profile = space.profile ? name : NULL;
}

typedef struct card_texts {
    tp_card_text keyword, value;
} card_texts;

/* A FITS header is listed as its cards that have a value. Returns how many those are. */
static int list_cards(const tp_cards *cards, struct tp_item_info *items, card_texts *texts)
{
    int count = 0;
    for (size_t i = 0; i < tp_card_count(cards); i++) {
        card_texts *own = &texts[count];
        *own = (card_texts){tp_card_keyword(tp_card_at(cards, i)),
                            tp_card_value(tp_card_at(cards, i))};
        if (*own->value.text)
            items[count++] =
                (struct tp_item_info){own->keyword.text, own->value.text, strlen(own->value.text)};
    }
    return count;
}

static bool describe(inspection *in, const char *path, tp_error *error)
{
    const tp_metadata *metadata = &in->decoder.metadata;
    tp_container *container = &in->container;
    tp_image_desc image = tp_desc_of(&in->decoder);
    const tp_video *video = container->is_video ? container->state->priv : NULL;
    /* A selected series may have other levels than the first. */
    const tp_levels *levels = container->state->wrapper && in->decoder.levels.count
                                  ? &in->decoder.levels
                                  : &container->levels;
    tp_file_info info = {
        .size = sizeof info,
        .path = path,
        .format = container->format->name,
        .layout = tp_seen(&image),
        .frames = container->frames ? container->frames : container->estimate,
        .frames_estimated = !container->frames && container->estimate,
        .levels = levels->count,
        .fps = {container->fps[0], container->fps[1]},
        .has_nodata = metadata->has_nodata,
        .has_mask = metadata->has_mask,
        .nodata = metadata->nodata,
        .extras = video ? tp_text_string(&video->extras) : "",
        .item_count = (int)metadata->count,
    };
    char profile_name[256] = "";
    int sides[TP_MAX_LEVELS][2];
    memcpy(sides, levels->sides, sizeof sides);
    if (info.levels == 1)
        memcpy(sides, (int[]){info.layout.width, info.layout.height}, sizeof *sides);
    info.level_sides = (const int(*)[2])sides;
    if (!find_volume(&in->decoder, &info, &in->volume, error) ||
        !(info.channels = in->channels = list_channels(&in->volume, &info.channel_count, error)))
        return false;
    describe_axes(container, &in->volume, &info);
    describe_sizes(metadata, &in->volume, &info);
    describe_colour(&in->decoder, &info, profile_name, sizeof profile_name);
    const tp_item *header = tp_metadata_find(metadata, TP_ITEM_FITS_HEADER, NULL);
    const tp_cards cards = header ? tp_cards_of(header) : (tp_cards){0};
    size_t most = metadata->count + tp_card_count(&cards) + 1;
    struct tp_item_info *items = tp_alloc(most, sizeof *items + sizeof(card_texts), error);
    if (!items)
        return false;
    for (size_t i = 0; i < metadata->count; i++) {
        const tp_item *item = &metadata->items[i];
        items[i] = (struct tp_item_info){
            item->name, item->kind == TP_ITEM_TEXT ? (const char *)item->data : NULL, item->size};
    }
    if (header)
        info.item_count = list_cards(&cards, items, (card_texts *)(items + most));
    info.items = items;
    in->each(in->user, &info);
    free(items);
    return true;
}

static bool inspect_file(inspection *in, const char *path, bool reads_set, tp_error *error)
{
    bool ended = false;
    in->decoder = tp_run_decoder(&in->run, path, 1, 1);
    in->decoder.whole_limit = UINT64_MAX; /* no pixels are decoded */
    in->decoder.reads_set = reads_set;
    bool ok = tp_open_file(&in->container, path, &in->decoder, error) &&
              count_frames(&in->container, error) && tp_join_set(&in->container, path, error) &&
              tp_select(&in->container, path, NULL, error) &&
              tp_container_next(&in->container, &in->decoder, &ended, error) &&
              (!ended || tp_fail(error, "it has no frames")) && describe(in, path, error);
    free(in->channels);
    in->channels = NULL;
    tp_volume_free(&in->volume);
    tp_decoder_close(&in->decoder);
    tp_container_close(&in->container);
    return ok || tp_fail_in(error, "%s", tp_input_name(path));
}

static bool inspect_files(inspection *in, const tp_listing *listing, tp_error *error)
{
    if (!listing->is_batch)
        return inspect_file(in, listing->entries->input, true, error);
    size_t failed = 0;
    for (size_t i = 0; i < listing->count; i++) {
        tp_error cause;
        if (inspect_file(in, listing->entries[i].input, false, &cause))
            continue;
        TP_NOTIFY(&in->run.observer, on_failure, cause.message);
        if (failed++ == 0)
            tp_error_set(error, TP_FAILED, "%s", cause.message);
    }
    return !failed || tp_fail_batch(&in->run, failed, listing->count, error);
}

bool tp_inspect(const char *input, const tp_options *options,
                void (*each)(void *user, const tp_file_info *file), void *user, tp_error *error)
{
    inspection *in = tp_alloc(1, sizeof *in, error);
    if (!in)
        return false;
    in->each = each;
    in->user = user;
    tp_run *run = &in->run;
    tp_listing listing = {0};
    tp_error cause;
    bool ok = tp_run_begin(run, NULL, NULL, options, &cause);
    run->kept_depths = TP_ALL_DEPTHS;
    run->options.resume = false;
    if (!ok || !tp_listing_find(&listing, input, NULL, &run->observer, &cause) ||
        (listing.is_batch && !tp_listing_route(&listing, NULL, NULL, &run->observer, &cause)) ||
        !inspect_files(in, &listing, &cause))
        tp_first_error_set(&run->error, &cause);
    tp_listing_free(&listing);
    ok = tp_run_end(run, NULL, error);
    free(in);
    return ok;
}
