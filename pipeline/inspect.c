/* What each of an input's files holds, by its headers. */
#include "formats/colour/tags.h"
#include "formats/fits/fits.h"
#include "formats/metadata/geotiff.h"
#include "formats/microscopy/description.h"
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

static void describe_axes(const tp_container *container, tp_file_info *info)
{
    const int *size = container->axes.size;
    bool is_stated = tp_is_hyperstack(&container->axes);
    info->axis_t = is_stated ? size[TP_PLANE_T] : info->frames;
    info->axis_z = is_stated ? size[TP_PLANE_Z] : 1;
    info->axis_c = is_stated ? size[TP_PLANE_C] : 1;
}

static void describe_sizes(const tp_decoder *decoder, tp_file_info *info)
{
    const tp_description *description = decoder->container->description;
    const tp_metadata *metadata = &decoder->metadata;
    for (int axis = 0; axis < 2 && metadata->per_metre && metadata->resolution[axis] > 0; axis++)
        info->pixel_size[axis] = 1e6 / metadata->resolution[axis];
    for (int axis = 0; description && axis < 3; axis++) {
        if (description->pixel_size[axis] > 0)
            info->pixel_size[axis] = description->pixel_size[axis];
    }
    info->interval = description ? description->interval : 0;
    tp_affine affine;
    info->has_geotransform = tp_geotiff_affine(metadata, &affine);
    if (info->has_geotransform)
        memcpy(info->geotransform, affine.terms, sizeof affine.terms);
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
    tp_file_info info = {
        .size = sizeof info,
        .path = path,
        .format = container->format->name,
        .layout = tp_seen(&image),
        .frames = container->frames ? container->frames : container->estimate,
        .frames_estimated = !container->frames && container->estimate,
        .levels = container->levels.count,
        .fps = {container->fps[0], container->fps[1]},
        .has_nodata = metadata->has_nodata,
        .has_mask = metadata->has_mask,
        .nodata = metadata->nodata,
        .extras = video ? tp_text_string(&video->extras) : "",
        .item_count = (int)metadata->count,
    };
    char profile_name[256] = "";
    describe_axes(container, &info);
    describe_sizes(&in->decoder, &info);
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

static bool inspect_file(inspection *in, const char *path, tp_error *error)
{
    bool ended = false;
    in->decoder = tp_run_decoder(&in->run, path, 1, 1);
    in->decoder.whole_limit = UINT64_MAX; /* no pixels are decoded */
    bool ok = tp_open_file(&in->container, path, &in->decoder, error) &&
              count_frames(&in->container, error) &&
              tp_container_next(&in->container, &in->decoder, &ended, error) &&
              (!ended || tp_fail(error, "it has no frames")) && describe(in, path, error);
    tp_decoder_close(&in->decoder);
    tp_container_close(&in->container);
    return ok || tp_fail_in(error, "%s", tp_input_name(path));
}

static bool inspect_files(inspection *in, const tp_listing *listing, tp_error *error)
{
    if (!listing->is_batch)
        return inspect_file(in, listing->entries->input, error);
    size_t failed = 0;
    for (size_t i = 0; i < listing->count; i++) {
        tp_error cause;
        if (inspect_file(in, listing->entries[i].input, &cause))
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
