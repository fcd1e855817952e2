#include "formats/colour/tags.h"

#include "formats/metadata/exif.h"
#include "formats/metadata/ifd.h"
#include "formats/metadata/xml.h"

#include <lcms2.h>
#include <stdlib.h>

static const tp_item *find_chunk(const tp_metadata *metadata, const char *type)
{
    return tp_metadata_find(metadata, TP_ITEM_PNG_CHUNK, type);
}

/* What is left unspecified is taken to be what usually goes with the rest. */
static tp_cicp complete(tp_cicp cicp)
{
    bool has_primaries = cicp.primaries && cicp.primaries != TP_CICP_UNSPECIFIED;
    bool has_transfer = cicp.transfer && cicp.transfer != TP_CICP_UNSPECIFIED;
    if (!has_primaries && !has_transfer)
        return (tp_cicp){0};
    if (!has_primaries)
        cicp.primaries = tp_is_hdr(cicp) ? TP_PRIMARIES_BT2020 : TP_PRIMARIES_BT709;
    if (!has_transfer)
        cicp.transfer =
            cicp.primaries == TP_PRIMARIES_BT2020 ? TP_TRANSFER_BT709 : TP_TRANSFER_SRGB;
    return cicp;
}

/* The tag is read raw, as Little CMS knows it only from release 2.14. */
tp_cicp tp_cicp_in_profile(const tp_item *profile)
{
    const cmsTagSignature signature = (cmsTagSignature)0x63696370; /* "cicp" */
    uint8_t tag[12] = {0};
    cmsHPROFILE handle = cmsOpenProfileFromMem(profile->data, (cmsUInt32Number)profile->size);
    if (!handle)
        return (tp_cicp){0};
    if (cmsIsTag(handle, signature))
        cmsReadRawTag(handle, signature, tag, sizeof tag);
    cmsCloseProfile(handle);
    return complete((tp_cicp){tag[8], tag[9]});
}

static void read_cicp_chunk(const tp_metadata *metadata, tp_depth depth, tp_colour_space *space)
{
    const tp_item *chunk = find_chunk(metadata, "cICP"), *display = find_chunk(metadata, "mDCV");
    if (chunk)
        space->cicp = complete((tp_cicp){chunk->data[0], chunk->data[1]});
    if (chunk && space->cicp.primaries && !chunk->data[3]) {
        double level = depth == TP_DEPTH_U8 ? 1.0 / UINT8_MAX : 256.0 / UINT16_MAX;
        space->black = 16 * level;
        space->white = 235 * level;
    }
    if (display && space->cicp.transfer == TP_TRANSFER_PQ)
        space->peak = tp_get_be32(display->data + 16) / 1e4;
}

void tp_space_of(const tp_metadata *metadata, const tp_layout *layout, tp_colour_space *space)
{
    const tp_item *profile = tp_metadata_find(metadata, TP_ITEM_PROFILE, NULL);

    const tp_item *gamma = find_chunk(metadata, "gAMA"), *points = find_chunk(metadata, "cHRM");
    *space = (tp_colour_space){.cicp = complete(metadata->cicp)};
    read_cicp_chunk(metadata, layout->depth, space);
    if (!space->cicp.primaries && profile) {
        /* The curves of an HDR profile are only a rendering for programs that know no better. */
        space->cicp = tp_cicp_in_profile(profile);
        if (!tp_is_hdr(space->cicp)) {
            space->profile = profile->data;
            space->profile_size = profile->size;
        }
    } else if (!space->cicp.primaries && find_chunk(metadata, "sRGB")) {
        space->cicp = TP_CICP_SRGB;
    } else if (!space->cicp.primaries && (gamma || points)) {
        if (gamma && tp_get_be32(gamma->data))
            space->gamma = 1e5 / tp_get_be32(gamma->data);
        for (size_t i = 0; points && i < 8; i++)
            space->points[i] = tp_get_be32(points->data + 4 * i) / 1e5;
    }
}

static bool states_colour(const tp_item *item)
{
    static const char *const chunks[] = {"cICP", "sRGB", "gAMA", "cHRM", "mDCV", "cLLI"};
    bool found = item->kind == TP_ITEM_PROFILE ||
                 (item->kind == TP_ITEM_TIFF_TAG &&
                  (item->code == TIFFTAG_TRANSFERFUNCTION || item->code == TIFFTAG_WHITEPOINT ||
                   item->code == TIFFTAG_PRIMARYCHROMATICITIES));
    found |= item->kind == TP_ITEM_EXR_ATTRIBUTE && strcmp(item->name, "chromaticities") == 0;
    for (int i = 0; item->kind == TP_ITEM_PNG_CHUNK && i < TP_COUNT(chunks); i++)
        found |= strcmp(item->name, chunks[i]) == 0;
    return found;
}

void tp_untag(tp_metadata *metadata)
{
    for (size_t i = metadata->count; i-- > 0;) {
        if (states_colour(&metadata->items[i]))
            tp_metadata_remove(metadata, &metadata->items[i]);
    }
    metadata->cicp = (tp_cicp){0};
    memset(metadata->film.points, 0, sizeof metadata->film.points);
}

static bool is_property(const tp_xml_node *node, const char *uri, const char *name)
{
    return (node->kind == TP_XML_ELEMENT || node->kind == TP_XML_ATTRIBUTE) &&
           strcmp(tp_xml_local_name(node), name) == 0 && strcmp(tp_xml_namespace(node), uri) == 0;
}

/* XMP that cannot be parsed says nothing to other readers either, so it is left as it is. */
static bool correct_xmp(tp_item *xmp, bool is_srgb, tp_error *error)
{
    tp_xml xml = {0};
    bool changed = false;
    bool parsed = tp_xml_read(&xml, xmp->data, strlen((const char *)xmp->data), NULL);
    for (tp_xml_node *node = &xml.top; parsed && (node = tp_xml_following(node, &xml.top));) {
        if (is_property(node, "http://ns.adobe.com/exif/1.0/", "ColorSpace"))
            tp_xml_set_text(&xml, node, is_srgb ? "1" : "65535");
        else if (is_property(node, "http://ns.adobe.com/photoshop/1.0/", "ICCProfile"))
            tp_xml_remove(node);
        else
            continue;
        changed = true;
    }
    tp_text text = {0};
    bool ok = changed ? tp_xml_write(&xml, &text) : !xml.failed;
    tp_xml_free(&xml);
    if (ok && changed) {
        free(xmp->data);
        xmp->data = (uint8_t *)text.data;
        xmp->size = text.length;
        tp_item_changed(xmp);
    } else {
        tp_text_free(&text);
    }
    return ok || tp_no_memory(error);
}

bool tp_correct_colour_notes(tp_metadata *metadata, bool is_srgb, tp_error *error)
{
    tp_item *xmp = tp_metadata_find(metadata, TP_ITEM_XMP, NULL);
    tp_exif_state_colour(metadata, is_srgb);
    return (!metadata->out_of_memory || tp_no_memory(error)) &&
           (!xmp || correct_xmp(xmp, is_srgb, error));
}

static bool add_profile(tp_metadata *metadata, const uint8_t *data, size_t size, tp_error *error)
{
    if (!tp_metadata_add_block(metadata, TP_ITEM_PROFILE, data, size, error))
        return false;
    metadata->items[metadata->count - 1].traits = TP_ESSENTIAL; /* it is made for the output */
    return true;
}

static bool save_profile(tp_metadata *metadata, cmsHPROFILE profile, tp_error *error)
{
    const size_t date_at = 24;
    /* A fixed date, so that each run writes the same file. */
    static const uint8_t date[12] = {2000 >> 8, 2000 & 0xff, 0, 1, 0, 1};
    cmsUInt32Number size = 0;
    uint8_t *data = cmsSaveProfileToMem(profile, NULL, &size) ? tp_alloc(size, 1, error) : NULL;
    bool ok = (data && cmsSaveProfileToMem(profile, data, &size)) || tp_no_memory(error);
    if (ok)
        memcpy(data + date_at, date, sizeof date);
    ok = ok && add_profile(metadata, data, size, error);
    free(data);
    return ok;
}

bool tp_tag_with_profile(tp_metadata *metadata, const tp_colour_space *space, bool grey,
                         tp_error *error)
{
    cmsHPROFILE profile = tp_space_open(space, grey);
    bool fits = profile && (cmsGetColorSpace(profile) == cmsSigGrayData) == grey;
    if (profile && !fits) {
        cmsHPROFILE other = profile;
        profile = tp_profile_of_greys(other, grey);
        cmsCloseProfile(other);
    }
    if (!profile)
        return tp_fail(error, "its colour profile could not be made");
    bool ok = fits && space->profile
                  ? add_profile(metadata, space->profile, space->profile_size, error)
                  : save_profile(metadata, profile, error);
    cmsCloseProfile(profile);
    return ok;
}

bool tp_tag_with_chunk(tp_metadata *metadata, tp_cicp cicp, tp_error *error)
{
    const uint8_t rgb = 0, full_range = 1;
    uint8_t data[] = {(uint8_t)cicp.primaries, (uint8_t)cicp.transfer, rgb, full_range};
    tp_item chunk = {TP_ITEM_PNG_CHUNK, TP_ESSENTIAL, "cICP", .data = data, .size = sizeof data};
    return tp_metadata_add(metadata, chunk, error);
}
