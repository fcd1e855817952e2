#include "formats/metadata/xmp.h"

#include "formats/metadata/affine.h"
#include "formats/metadata/effects.h"
#include "formats/metadata/xmp_packet.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ADOBE "http://ns.adobe.com/"
#define APPLE "http://ns.apple.com/"
#define GOOGLE "http://ns.google.com/photos/"

static const tp_xmp_schema basic = {"xmp", ADOBE "xap/1.0"};
static const tp_xmp_schema note = {"xmpNote", ADOBE "xmp/note"};
static const tp_xmp_schema tiff = {"tiff", ADOBE "tiff/1.0"};
static const tp_xmp_schema exif = {"exif", ADOBE "exif/1.0"};
static const tp_xmp_schema camera_raw = {"crs", ADOBE "camera-raw-settings/1.0"};
static const tp_xmp_schema gain_map = {"hdrgm", ADOBE "hdr-gain-map/1.0"};
static const tp_xmp_schema apple_gain_map = {"HDRGainMap", APPLE "HDRGainMap/1.0"};
static const tp_xmp_schema apple_auxiliary = {"apdi", APPLE "pixeldatainfo/1.0"};
static const tp_xmp_schema camera = {"GCamera", GOOGLE "1.0/camera"};
static const tp_xmp_schema container = {"Container", GOOGLE "1.0/container"};
static const tp_xmp_schema device = {"Device", GOOGLE "dd/1.0/device"};
static const tp_xmp_schema panorama = {"GPano", GOOGLE "1.0/panorama"};
static const tp_xmp_schema depth_map = {"GDepth", GOOGLE "1.0/depthmap"};
static const tp_xmp_schema focus = {"GFocus", GOOGLE "1.0/focus"};
static const tp_xmp_schema other_image = {"GImage", GOOGLE "1.0/image"};
static const tp_xmp_schema sound = {"GAudio", GOOGLE "1.0/audio"};
static const tp_xmp_schema oppo = {"OpCamera", "http://ns.oplus.com/photos/1.0/camera"};
static const tp_xmp_schema dji = {"drone-dji", "http://www.dji.com/drone-dji/1.0"};
static const tp_xmp_schema mwg = {"mwg-rs", "http://www.metadataworkinggroup.com/schemas/regions"};
static const tp_xmp_schema acdsee = {"acdsee-rs", "http://ns.acdsee.com/regions"};
static const tp_xmp_schema microsoft = {"MP", "http://ns.microsoft.com/photo/1.2"};
static const tp_xmp_schema iptc = {"Iptc4xmpExt", "http://iptc.org/std/Iptc4xmpExt/2008-02-29"};

/* Beside those of tp_change_effects. */
enum {
    LOSES_EXTENSION = 1 << 16,
    RESETS_ORIENTATION = 1 << 17
};

typedef struct edit {
    tp_xmp_packet packet;
    const tp_change *change;
    int orientation;
    unsigned effects;
} edit;

/* Each correction is made once, for all the properties of its rule. It returns false if they cannot
 * be made true, and must go. */
typedef struct rule {
    const tp_xmp_schema *schema;
    const char *name;
    unsigned effects;  /* any of which concerns it */
    const char *label; /* in a warning; NULL for what no user would miss */
    bool (*correct)(edit *e, const struct rule *rule);
    int axis;
} rule;

static tp_xml_node *find(const edit *e, const tp_xmp_schema *schema, const char *name)
{
    return tp_xmp_find(&e->packet, NULL, schema, name);
}

static tp_xml_node *next_of(const edit *e, const rule *r, const tp_xml_node *after)
{
    return tp_xmp_find(&e->packet, after, r->schema, r->name);
}

static bool set_upright(edit *e, const rule *r)
{
    for (tp_xml_node *node = NULL; (node = next_of(e, r, node));)
        tp_xmp_set_integer(&e->packet, node, 1);
    return true;
}

static bool set_side(edit *e, const rule *r)
{
    for (tp_xml_node *node = NULL; (node = next_of(e, r, node));)
        tp_xmp_set_integer(&e->packet, node, tp_side(&e->change->to, r->axis));
    return true;
}

static bool scale_pair(edit *e, const tp_xmp_schema *schema, const char *across, const char *down)
{
    const char *names[2] = {across, down};
    double stored[2], resolution[2];
    for (int axis = 0; axis < 2; axis++)
        stored[axis] = tp_xmp_number(find(e, schema, names[axis]));
    for (int axis = 0; axis < 2; axis++) {
        int from = tp_stored_axis(e->orientation, axis);
        resolution[axis] = stored[isnan(stored[from]) ? !from : from];
    }
    bool stays = tp_resolution_follow(resolution, &e->change->transform);
    for (int axis = 0; axis < 2; axis++) {
        for (tp_xml_node *node = NULL;
             (node = tp_xmp_find(&e->packet, node, schema, names[axis]));) {
            if (stays)
                tp_xmp_set_fraction(&e->packet, node, resolution[axis]);
            else
                tp_xmp_remove(&e->packet, node);
        }
    }
    return stays;
}

/* The rule of the second axis acts only where the first is not stated. */
static bool scale_resolution(edit *e, const rule *r)
{
    return (r->axis == 1 && find(e, &tiff, "XResolution")) ||
           scale_pair(e, &tiff, "XResolution", "YResolution");
}

static bool scale_focal_plane(edit *e, const rule *r)
{
    return scale_pair(e, r->schema, "FocalPlaneXResolution", "FocalPlaneYResolution");
}

/* The image is a window on a whole sphere, in pixels that need not be the file's own. */
static bool move_panorama(edit *e, const rule *r)
{
    static const char *const names[2][3] = {
        {"CroppedAreaImageWidthPixels", "FullPanoWidthPixels", "CroppedAreaLeftPixels"},
        {"CroppedAreaImageHeightPixels", "FullPanoHeightPixels", "CroppedAreaTopPixels"}};
    if (e->effects & (TP_TURNS | TP_PADS))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        tp_xml_node *side = find(e, r->schema, names[axis][0]);
        tp_xml_node *full = find(e, r->schema, names[axis][1]);
        tp_xml_node *start = find(e, r->schema, names[axis][2]);
        double stated = tp_xmp_number(side), whole = tp_xmp_number(full), at = tp_xmp_number(start);
        if (e->effects & TP_REFRAMES && !(stated > 0 && isfinite(whole + at)))
            return false;
        const tp_transform *transform = &e->change->transform;
        double unit = stated > 0 ? tp_side(&e->change->from, axis) / stated : 1;
        double size = tp_side(&e->change->to, axis);
        bool was_inside = at + stated <= whole;
        whole = round(whole * unit * transform->scale[axis]);
        at = (at * unit + transform->origin[axis]) * transform->scale[axis];
        tp_xmp_set_integer(&e->packet, side, size);
        tp_xmp_set_integer(&e->packet, full, whole);
        tp_xmp_set_integer(&e->packet, start, was_inside ? fmin(at, whole - size) : at);
    }
    return true;
}

/* Regions in fractions of the sides outlast a resize. The size that they were drawn on follows it.
 */
static bool resize_regions(edit *e, const rule *r)
{
    if (e->effects & TP_REFRAMES)
        return false;
    for (tp_xml_node *regions = NULL; (regions = next_of(e, r, regions));) {
        tp_xml_node *size = tp_xml_find(regions, NULL, "AppliedToDimensions");
        for (tp_xml_node *node = regions; node; node = tp_xml_following(node, regions)) {
            const char *name = tp_xml_local_name(node);
            bool in_size = size && (node->parent == size || node->parent->parent == size);
            if (in_size && (strcmp(name, "w") == 0 || strcmp(name, "h") == 0))
                tp_xmp_set_integer(&e->packet, node, tp_side(&e->change->to, *name == 'h'));
            if (!in_size && (strcmp(name, "unit") == 0 || strcmp(name, "rbUnit") == 0) &&
                strcmp(tp_xml_text(node), "pixel") == 0)
                return false;
        }
    }
    return true;
}

/* Camera Raw writes the fields of a crop even where there is none. */
static bool has_no_crop(edit *e, const rule *r)
{
    return strcasecmp(tp_xml_text(find(e, r->schema, "HasCrop")), "false") == 0;
}

#define TRAILER "XMP's links to a trailer"
#define REGIONS "XMP's regions"
#define RAW_EDITS "Camera Raw's crop and local edits"
#define DEPTH_MAP "XMP's depth map"

static const rule rules[] = {
    {&container, "*", TP_REWRITES_FILE, .label = TRAILER},
    {&device, "*", TP_REWRITES_FILE, .label = TRAILER},
    {&camera, "MotionPhoto*", TP_REWRITES_FILE, .label = TRAILER},
    {&camera, "MicroVideo*", TP_REWRITES_FILE, .label = TRAILER},
    {&oppo, "*", TP_REWRITES_FILE, .label = TRAILER},
    {&gain_map, "*", TP_REWRITES_FILE, .label = TRAILER},
    {&apple_gain_map, "*", TP_REWRITES_FILE, .label = TRAILER},
    {&apple_auxiliary, "*", TP_REWRITES_FILE, .label = TRAILER},

    {&note, "HasExtendedXMP", LOSES_EXTENSION, .label = NULL},
    {&sound, "*", LOSES_EXTENSION, .label = "XMP's sound"},
    {&other_image, "*", LOSES_EXTENSION | TP_CHANGES_PIXELS, .label = "XMP's second picture"},
    {&depth_map, "*", LOSES_EXTENSION | TP_MOVES_PIXELS, .label = DEPTH_MAP},
    {&focus, "*", LOSES_EXTENSION | TP_MOVES_PIXELS, .label = DEPTH_MAP},
    {&basic, "Thumbnails", TP_CHANGES_PIXELS, .label = NULL},
    {&basic, "PageInfo", TP_CHANGES_PIXELS, .label = NULL},

    {&tiff, "Orientation", RESETS_ORIENTATION, .correct = set_upright},
    {&tiff, "ImageWidth", TP_MOVES_PIXELS, .correct = set_side},
    {&tiff, "ImageLength", TP_MOVES_PIXELS, .correct = set_side, .axis = 1},
    {&tiff, "ImageHeight", TP_MOVES_PIXELS, .correct = set_side, .axis = 1},
    {&exif, "PixelXDimension", TP_MOVES_PIXELS, .correct = set_side},
    {&exif, "PixelYDimension", TP_MOVES_PIXELS, .correct = set_side, .axis = 1},
    {&tiff, "XResolution", TP_MOVES_PIXELS, TP_RESOLUTION_NAME, .correct = scale_resolution},
    {&tiff, "YResolution", TP_MOVES_PIXELS, TP_RESOLUTION_NAME, .correct = scale_resolution,
     .axis = 1},
    {&exif, "FocalPlaneXResolution", TP_MOVES_PIXELS, TP_RESOLUTION_NAME,
     .correct = scale_focal_plane},
    {&tiff, "BitsPerSample", TP_CHANGES_TYPE, .label = NULL},
    {&tiff, "SamplesPerPixel", TP_CHANGES_TYPE, .label = NULL},
    {&tiff, "PhotometricInterpretation", TP_CHANGES_TYPE, .label = NULL},

    {&panorama, "*", TP_MOVES_PIXELS, "XMP's panorama", .correct = move_panorama},
    {&panorama, "LargestValid*", TP_MOVES_PIXELS, .label = "the panorama's valid rectangle"},
    {&mwg, "Regions", TP_MOVES_PIXELS, REGIONS, .correct = resize_regions},
    {&acdsee, "Regions", TP_MOVES_PIXELS, REGIONS, .correct = resize_regions},
    {&iptc, "ImageRegion", TP_MOVES_PIXELS, REGIONS, .correct = resize_regions},
    {&microsoft, "RegionInfo", TP_REFRAMES, .label = REGIONS},
    {&exif, "SubjectArea", TP_MOVES_PIXELS, .label = REGIONS},
    {&exif, "SubjectLocation", TP_MOVES_PIXELS, .label = REGIONS},
    {&dji, "Calibrated*", TP_MOVES_PIXELS, .label = "XMP's lens calibration"},
    {&dji, "DewarpData", TP_MOVES_PIXELS, .label = "XMP's lens calibration"},
    {&camera_raw, "Crop*", TP_REFRAMES, RAW_EDITS, .correct = has_no_crop},
    {&camera_raw, "HasCrop", TP_REFRAMES, RAW_EDITS, .correct = has_no_crop},
    {&camera_raw, "Retouch*", TP_REFRAMES, .label = RAW_EDITS},
    {&camera_raw, "RedEyeInfo", TP_REFRAMES, .label = RAW_EDITS},
    {&camera_raw, "GradientBasedCorrections", TP_REFRAMES, .label = RAW_EDITS},
    {&camera_raw, "CircularGradientBasedCorrections", TP_REFRAMES, .label = RAW_EDITS},
    {&camera_raw, "PaintBasedCorrections", TP_REFRAMES, .label = RAW_EDITS},
    {&camera_raw, "MaskGroupBasedCorrections", TP_REFRAMES, .label = RAW_EDITS},
};

/* Most packets say "upright", and need not be parsed for that. The data ends in a zero. */
static bool may_be_turned(const tp_item *item)
{
    static const char name[] = "Orientation";
    if (!tp_xmp_mentions(item->data, item->size, &tiff, name))
        return false;
    const char *at = strstr((const char *)item->data, name);
    if (!at) /* it is UTF-16 */
        return true;
    for (; at; at = strstr(at, name)) {
        at += strlen(name);
        at += strspn(at, "=\"'> \t\r\n");
        if ((*at >= '2' && *at <= '8') || strncmp(at, "xmlns", 5) == 0)
            return true;
    }
    return false;
}

int tp_xmp_orientation(tp_metadata *metadata)
{
    const tp_item *item = tp_metadata_find(metadata, TP_ITEM_XMP, NULL);
    if (!item || !may_be_turned(item))
        return 1;
    tp_xmp_packet packet;
    double stated = tp_xmp_packet_read(&packet, item->data, item->size)
                        ? tp_xmp_number(tp_xmp_find(&packet, NULL, &tiff, "Orientation"))
                        : 1;
    metadata->out_of_memory |= packet.xml.failed;
    tp_xml_free(&packet.xml);
    return stated >= 2 && stated <= 8 ? (int)stated : 1;
}

static bool may_be_false(const void *data, size_t size, unsigned effects)
{
    for (const rule *r = rules; r < rules + TP_COUNT(rules); r++) {
        if (r->effects & effects && tp_xmp_mentions(data, size, r->schema, r->name))
            return true;
    }
    return false;
}

static void apply_rules(edit *e, tp_text *lost)
{
    for (const rule *r = rules; r < rules + TP_COUNT(rules); r++) {
        if (!(r->effects & e->effects) || !next_of(e, r, NULL) || (r->correct && r->correct(e, r)))
            continue;
        for (tp_xml_node *node = NULL; (node = next_of(e, r, node));)
            tp_xmp_remove(&e->packet, node);
        if (r->label && lost)
            tp_list_name(lost, r->label);
    }
}

static bool store(tp_xmp_packet *packet, tp_item *item)
{
    tp_text text = {0};
    if (!tp_xmp_packet_write(packet, &text)) {
        tp_text_free(&text);
        return false;
    }
    tp_item_changed(item);
    free(item->data);
    item->data = (uint8_t *)text.data;
    item->size = text.length;
    return true;
}

static void correct(tp_metadata *metadata, tp_item *item, edit e, tp_text *lost)
{
    if (e.orientation && may_be_turned(item))
        e.effects |= RESETS_ORIENTATION;
    if (!may_be_false(item->data, item->size, e.effects))
        return;
    if (tp_xmp_packet_read(&e.packet, item->data, item->size)) {
        apply_rules(&e, lost);
        metadata->out_of_memory |= e.packet.changed && !store(&e.packet, item);
    } else {
        tp_list_name(lost, "XMP that cannot be parsed");
        tp_item_clear(item);
    }
    metadata->out_of_memory |= e.packet.xml.failed;
    tp_xml_free(&e.packet.xml);
}

static bool is_extension(const tp_item *item)
{
    return item->kind == TP_ITEM_JPEG_SEGMENT && strcmp(item->name, TP_XMP_EXTENSION) == 0;
}

/* The main packet names the extension by a digest of its bytes, so it is kept whole or not at all.
 * Each part starts with that digest, the whole size and its own offset. */
static bool is_extension_false(tp_metadata *metadata, edit e)
{
    const size_t skip = sizeof TP_XMP_EXTENSION_HEAD + 32 + 4 + 4;
    tp_text all = {0};
    for (size_t i = 0; i < metadata->count; i++) {
        const tp_item *item = &metadata->items[i];
        if (is_extension(item) && item->size > skip)
            tp_text_append(&all, (const char *)item->data + skip, item->size - skip);
    }
    e.effects |= RESETS_ORIENTATION;
    bool is_false = all.length && may_be_false(all.data, all.length, e.effects);
    if (is_false && tp_xmp_packet_read(&e.packet, all.data, all.length)) {
        apply_rules(&e, NULL);
        is_false = e.packet.changed;
    }
    metadata->out_of_memory |= all.failed || e.packet.xml.failed;
    tp_xml_free(&e.packet.xml);
    tp_text_free(&all);
    return is_false;
}

void tp_xmp_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost)
{
    edit e = {.change = change,
              .orientation = metadata->orientation,
              .effects = tp_change_effects(change, metadata->orientation)};
    if (is_extension_false(metadata, e)) {
        e.effects |= LOSES_EXTENSION;
        tp_list_name(lost, TP_XMP_EXTENSION);
    }
    for (size_t i = 0; i < metadata->count; i++) {
        tp_item *item = &metadata->items[i];
        if (item->kind == TP_ITEM_XMP)
            correct(metadata, item, e, lost);
        if (is_extension(item) && e.effects & LOSES_EXTENSION)
            tp_item_clear(item);
    }
}

void tp_xmp_disown_extension(tp_metadata *metadata, tp_text *lost)
{
    tp_item *item = tp_metadata_find(metadata, TP_ITEM_XMP, NULL);
    if (!item || !tp_metadata_find(metadata, TP_ITEM_JPEG_SEGMENT, TP_XMP_EXTENSION))
        return;
    correct(metadata, item, (edit){.effects = LOSES_EXTENSION}, lost);
    if (item->size == 0)
        tp_metadata_remove(metadata, item);
}
