/* OpenEXR's channels have only names, which say what is colour and what is alpha. */
#include "formats/exr/exr.h"

#include <stdio.h>
#include <stdlib.h>

/* The item that holds a tp_exr_channel for each sample has the layout's channels as its code. */
#define ITEM_NAME "the names and types of the channels"

static const char *const usual_names[] = {"", "Y", "YA", "RGB", "RGBA"};

/* The channel that is named by the first `length` bytes of `layer` and a letter, or -1. */
static int find(const tp_exr_image *image, const char *layer, size_t length, char letter)
{
    for (int i = 0; i < image->count; i++) {
        const char *name = image->channels[i].name;
        if (strncmp(name, layer, length) == 0 && name[length] == letter && !name[length + 1])
            return i;
    }
    return -1;
}

/* Returns how many of `picks` a layer fills: its colour or grey, and then its alpha. Or 0. */
static int pick_layer(const tp_exr_image *image, const char *layer, size_t length, int picks[4])
{
    int count = 0;
    while (count < 3 && (picks[count] = find(image, layer, length, "RGB"[count])) >= 0)
        count++;
    if (count < 3)
        count = (*picks = find(image, layer, length, 'Y')) >= 0;
    picks[count] = find(image, layer, length, 'A');
    return count + (count && picks[count] >= 0);
}

static int pick_channels(const tp_exr_image *image, int picks[4])
{
    int count = pick_layer(image, "", 0, picks);
    for (int i = 0; !count && i < image->count; i++) {
        const char *name = image->channels[i].name, *dot = strrchr(name, '.');
        if (dot && strcmp(dot, ".R") == 0)
            count = pick_layer(image, name, (size_t)(dot + 1 - name), picks);
    }
    *picks = count ? *picks : 0;
    return TP_MAX(count, 1);
}

static void place_planes(tp_exr_image *image)
{
    image->pixel_bytes = 0;
    for (tp_exr_channel *a = image->channels; a < image->channels + image->count; a++) {
        a->offset = 0;
        for (const tp_exr_channel *b = image->channels; b < image->channels + image->count; b++)
            a->offset += strcmp(b->name, a->name) < 0 ? tp_exr_sample_bytes(b) : 0;
        image->pixel_bytes += tp_exr_sample_bytes(a);
    }
}

const tp_exr_channel *tp_exr_channel_at(const tp_exr_image *image, size_t offset)
{
    const tp_exr_channel *channel = image->channels;
    while (channel->offset != offset)
        channel++;
    return channel;
}

/* Luminance with chroma of a lower resolution is given as RGB. */
static bool replace_chroma(tp_exr_image *image, tp_error *error)
{
    static const char *const stored[] = {"A", "BY", "RY", "Y"};
    int skipped = 4 - image->count;
    bool known = skipped == 0 || skipped == 1;
    for (int i = skipped; known && i < 4; i++) {
        tp_exr_channel *channel = &image->channels[i - skipped];
        known = strcmp(channel->name, stored[i]) == 0;
        snprintf(channel->name, sizeof channel->name, "%c", "ABGR"[i]);
    }
    return known || tp_fail(error, "subsampled channels can be read only as Y, RY, BY and A");
}

bool tp_exr_arrange_channels(tp_exr_image *image, tp_metadata *metadata, tp_error *error)
{
    if (image->is_subsampled && !replace_chroma(image, error))
        return false;
    tp_exr_channel *arranged = tp_alloc((size_t)image->count, sizeof *arranged, error);
    if (!arranged)
        return false;
    int picks[4], channels = pick_channels(image, picks);
    for (int i = 0, bands = 0; i < image->count; i++) {
        int place = 0;
        while (place < channels && picks[place] != i)
            place++;
        arranged[place < channels ? place : channels + bands++] = image->channels[i];
    }
    free(image->channels);
    image->channels = arranged;
    place_planes(image);
    image->layout.channels = channels;
    image->layout.bands = image->count - channels;
    metadata->film.is_half = arranged->type == TP_EXR_HALF;
    bool usual = !image->layout.bands && arranged->type != TP_EXR_UINT;
    for (int i = 0; usual && i < channels; i++)
        usual = arranged[i].type == arranged->type && !arranged[i].name[1] &&
                *arranged[i].name == usual_names[channels][i];
    tp_item item = {TP_ITEM_EXR_ATTRIBUTE, TP_ESSENTIAL, ITEM_NAME, .code = channels};
    item.data = (uint8_t *)arranged;
    item.size = (size_t)image->count * sizeof *arranged;
    return usual || tp_metadata_add(metadata, item, error);
}

static tp_item *find_list(const tp_metadata *metadata)
{
    tp_item *item = NULL;
    for (size_t i = 0; i < metadata->count; i++) {
        if (metadata->items[i].kind == TP_ITEM_EXR_ATTRIBUTE && metadata->items[i].code)
            item = &metadata->items[i];
    }
    return item;
}

const tp_exr_channel *tp_exr_listed_channels(const tp_metadata *metadata, int *count)
{
    const tp_item *item = find_list(metadata);
    *count = item ? (int)(item->size / sizeof(tp_exr_channel)) : 0;
    return item ? (const void *)item->data : NULL;
}

/* A name says what a channel is for, so only a band that stays one keeps it, and only once. */
bool tp_exr_pick_channels(tp_metadata *metadata, int channels, tp_error *error)
{
    const tp_picked *picked = &metadata->picked;
    tp_item *old = find_list(metadata);
    tp_exr_channel *all = old ? tp_alloc((size_t)picked->count, sizeof *all, error) : NULL;
    if (!all)
        return !old;
    for (int i = 0; i < picked->count; i++) {
        all[i] = ((const tp_exr_channel *)(const void *)old->data)[picked->samples[i]];
        bool keeps_name = picked->samples[i] >= old->code;
        for (int j = channels; j < i; j++)
            keeps_name &= picked->samples[j] != picked->samples[i];
        if (i < channels)
            snprintf(all[i].name, sizeof all[i].name, "%c", usual_names[channels][i]);
        else if (!keeps_name)
            snprintf(all[i].name, sizeof all[i].name, "band%04d", i + 1);
    }
    tp_item item = *old;
    item.code = channels;
    item.data = (uint8_t *)all;
    item.size = (size_t)picked->count * sizeof *all;
    tp_metadata_remove(metadata, old);
    bool ok = tp_metadata_add(metadata, item, error);
    free(all);
    return ok;
}

static bool has_twin(const tp_exr_image *image, const tp_exr_channel *channel)
{
    for (int i = 0; i < image->count; i++) {
        if (&image->channels[i] != channel && strcmp(image->channels[i].name, channel->name) == 0)
            return true;
    }
    return false;
}

bool tp_exr_choose_channels(tp_exr_image *image, const tp_metadata *metadata, bool keeps_types,
                            tp_error *error)
{
    const tp_layout *layout = &image->layout;
    const tp_item *item = find_list(metadata);
    image->count = layout->channels + layout->bands;
    image->channels = tp_alloc((size_t)image->count, sizeof *image->channels, error);
    if (!image->channels)
        return false;
    const tp_exr_channel *kept = item ? (const void *)item->data : NULL;
    int kept_bands = item ? (int)(item->size / sizeof *kept) - item->code : 0;
    bool is_half = layout->depth == TP_DEPTH_F16 || (keeps_types && metadata->film.is_half);
    for (int i = 0; i < image->count; i++) {
        tp_exr_channel *channel = &image->channels[i];
        int band = i - layout->channels;
        bool is_kept =
            item && (band < 0 ? item->code == layout->channels : kept_bands == layout->bands);
        if (is_kept)
            *channel = kept[band < 0 ? i : item->code + band];
        else if (band < 0)
            *channel->name = usual_names[layout->channels][i];
        else
            snprintf(channel->name, sizeof channel->name, "band%04d", i + 1);
        if (!is_kept || !keeps_types || layout->depth == TP_DEPTH_F16)
            channel->type = is_half ? TP_EXR_HALF : TP_EXR_FLOAT;
    }
    for (int i = 0; i < image->count; i++) {
        if (has_twin(image, &image->channels[i]))
            return tp_fail(error, "two of its channels would be named %s; state the channels",
                           image->channels[i].name);
    }
    place_planes(image);
    return true;
}
