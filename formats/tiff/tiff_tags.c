#include "formats/tiff/tiff.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    int tag;
    const char *keyword;
} texts[] = {
    {TIFFTAG_DOCUMENTNAME, "Title"},  {TIFFTAG_IMAGEDESCRIPTION, "Description"},
    {TIFFTAG_SOFTWARE, "Software"},   {TIFFTAG_ARTIST, "Author"},
    {TIFFTAG_COPYRIGHT, "Copyright"}, {TIFFTAG_IMAGEDESCRIPTION, "Comment"},
};

static const struct {
    int tag, type;
    tp_item_kind kind;
} blocks[] = {
    {TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, TP_ITEM_PROFILE},
    {TIFFTAG_XMLPACKET, TIFF_BYTE, TP_ITEM_XMP},
    {TIFFTAG_PHOTOSHOP, TIFF_BYTE, TP_ITEM_PHOTOSHOP},
};

static bool is_georeferencing(int tag)
{
    return tag == TP_TAG_PIXEL_SCALE || tag == TP_TAG_TIE_POINTS || tag == TP_TAG_TRANSFORMATION ||
           (tag >= TP_TAG_GEO_KEYS && tag <= TP_TAG_GEO_TEXT) || tag == TP_TAG_RPC;
}

/* The fields of a first directory that belong with the EXIF directory. */
static bool is_from_camera(int tag)
{
    return tag == TIFFTAG_MAKE || tag == TIFFTAG_MODEL || tag == TIFFTAG_EXIFIFD ||
           tag == TIFFTAG_GPSIFD;
}

/* Whether a tag says something about the picture, and not about how this file stores it. */
static bool is_descriptive(int tag)
{
    const int first_private = 32768, first_of_dng = 50706;
    return tag == TIFFTAG_PAGENAME || tag == TIFFTAG_HOSTCOMPUTER || tag == TIFFTAG_XPOSITION ||
           tag == TIFFTAG_YPOSITION || is_georeferencing(tag) ||
           (tag >= first_private && tag < first_of_dng &&
            (tag < TIFFTAG_MATTEING || tag > TIFFTAG_TILEDEPTH));
}

static void read_nodata(tp_decoder *decoder, const char *text)
{
    char word[64] = "";
    sscanf(text, "%63s", word);
    tp_metadata *metadata = &decoder->metadata;
    const char *bare = word + (*word == '-');
    bool special = strcasecmp(bare, "nan") == 0 || strcasecmp(bare, "inf") == 0;
    /* The highest double is beyond the range of doubles once it is rounded to 15 digits. */
    bool is_extreme = strncmp(bare, "1.79769", 7) == 0 && strstr(bare, "308");
    metadata->nodata = special ? strtod(word, NULL) : bare == word ? DBL_MAX : -DBL_MAX;
    if (strlen(word) < sizeof metadata->nodata_text.text)
        memcpy(metadata->nodata_text.text, word, strlen(word) + 1);
    metadata->has_nodata = special || is_extreme || tp_parse_number(word, &metadata->nodata);
    if (!metadata->has_nodata)
        tp_warn(decoder->observer, "%s: its nodata value is not a number, and is ignored",
                decoder->name);
}

static bool keep_field(tp_decoder *decoder, const tp_field *field, tp_error *error)
{
    tp_metadata *metadata = &decoder->metadata;
    int tag = field->tag;
    if (!field->data) {
        tp_warn(decoder->observer, "%s: tag %d is dropped: it is too large", decoder->name, tag);
        return true;
    }
    for (int i = 0; i < TP_COUNT(texts); i++) {
        if (tag == texts[i].tag)
            return tp_metadata_add_text(metadata, texts[i].keyword, field->data, field->size,
                                        error);
    }
    for (int i = 0; i < TP_COUNT(blocks); i++) {
        if (tag == blocks[i].tag)
            return tp_metadata_add_block(metadata, blocks[i].kind, field->data, field->size, error);
    }
    if (tag >= TP_TAG_METAMORPH_FIRST && tag <= TP_TAG_METAMORPH_LAST) {
        tp_warn(decoder->observer, "%s: MetaMorph's tags, with their calibration, are dropped",
                decoder->name);
        return true;
    }
    if (tag == TP_TAG_GDAL_NODATA)
        read_nodata(decoder, (const char *)field->data);
    if (tag == TP_TAG_GDAL_NODATA || !is_descriptive(tag))
        return true;
    tp_item item = {.kind = TP_ITEM_TIFF_TAG,
                    .code = tag,
                    .type = field->type,
                    .data = field->data,
                    .size = field->size};
    bool lasting = field->type == TIFF_ASCII || tag == TIFFTAG_RICHTIFFIPTC;
    item.traits = is_georeferencing(tag) ? TP_ESSENTIAL : lasting ? 0 : TP_DEPENDS_ON_SAMPLES;
    snprintf(item.name, sizeof item.name, is_georeferencing(tag) ? "the georeferencing" : "tag %d",
             tag);
    return tp_metadata_add(metadata, item, error);
}

static bool keep_fields(tp_decoder *decoder, tp_ifd *ifd, tp_error *error)
{
    tp_ifd camera = {0};
    tp_text exif = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < ifd->count; i++) {
        tp_field *field = &ifd->fields[i];
        ok = is_from_camera(field->tag) ? tp_ifd_move(&camera, field, error)
                                        : keep_field(decoder, field, error);
    }
    if (ok && camera.count > 0) {
        tp_ifd_write_header(&exif, false, 8);
        tp_ifd_write(&exif, 0, false, &camera);
        ok = exif.failed ? tp_no_memory(error)
                         : tp_metadata_add_block(&decoder->metadata, TP_ITEM_EXIF, exif.data,
                                                 exif.length, error);
    }
    tp_text_free(&exif);
    tp_ifd_free(&camera);
    return ok;
}

/* A description of the whole file is the container's, and is written anew for each output. Any
 * other that gives dimensions is true only among the same pages. */
static void check_description(tp_decoder *decoder)
{
    const tp_tiff_pages *pages = decoder->container->state->priv;
    tp_item *item = tp_metadata_find(&decoder->metadata, TP_ITEM_TEXT, "Description");
    const char *text = item ? (const char *)item->data : "";
    if (!item || !(item->traits & TP_DEPENDS_ON_LAYOUT || tp_aperio_dialect.recognise(text)))
        return;
    bool is_truncated = !pages->is_described && strstr(text, "\"truncated\": true");
    if (is_truncated)
        tp_warn(decoder->observer,
                "%s: of a series without directories among others, only the first plane is read",
                decoder->name);
    item->traits |=
        TP_DEPENDS_ON_LAYOUT | (decoder->container->frames > 1 ? TP_DEPENDS_ON_PAGES : 0);
    if (pages->is_described || pages->renumbered || is_truncated)
        tp_metadata_remove(&decoder->metadata, item);
}

bool tp_tiff_read_tags(tp_decoder *decoder, uint64_t page, uint64_t *chunks, tp_error *error)
{
    tp_ifd_source source = {.input = decoder->input, .size = decoder->input->size};
    tp_ifd ifd = {0};
    bool ok = ((tp_ifd_read_header(&source, &(uint64_t){0}, error) &&
                tp_ifd_read(&source, page, &ifd, error)) ||
               (!source.out_of_memory && tp_fail_in(error, "damaged TIFF"))) &&
              (!tp_ifd_find(&ifd, TIFFTAG_DNGVERSION) ||
               tp_fail(error, "DNG files cannot be read; develop it to a TIFF first")) &&
              keep_fields(decoder, &ifd, error);
    if (ok) {
        double unit = tp_ifd_number(&ifd, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
        double per_unit = unit == RESUNIT_INCH         ? 1 / TP_METRES_PER_INCH
                          : unit == RESUNIT_CENTIMETER ? 100
                                                       : 1;
        decoder->metadata.per_metre = per_unit > 1;
        for (int axis = 0; axis < 2; axis++)
            decoder->metadata.resolution[axis] =
                per_unit * tp_ifd_number(&ifd, TIFFTAG_XRESOLUTION + axis, 0);
        double orientation = tp_ifd_number(&ifd, TIFFTAG_ORIENTATION, 0);
        decoder->orientation = orientation >= 1 && orientation <= 8 ? (int)orientation : 0;
        *chunks = ifd.chunks;
        check_description(decoder);
    }
    tp_ifd_free(&ifd);
    return ok;
}

/* They give inks and Lab their meaning. */
static const int model_tags[] = {TIFFTAG_WHITEPOINT,   TIFFTAG_INKSET,   TIFFTAG_INKNAMES,
                                 TIFFTAG_NUMBEROFINKS, TIFFTAG_DOTRANGE, TIFFTAG_TARGETPRINTER,
                                 TIFFTAG_EXTRASAMPLES};

bool tp_tiff_keep_model_tags(tp_decoder *decoder, uint64_t page, tp_error *error)
{
    tp_ifd_source source = {.input = decoder->input, .size = decoder->input->size};
    tp_ifd ifd = {0};
    bool ok = tp_ifd_read_header(&source, &(uint64_t){0}, error) &&
              tp_ifd_read(&source, page, &ifd, error);
    for (int i = 0; ok && i < TP_COUNT(model_tags); i++) {
        const tp_field *field = tp_ifd_find(&ifd, model_tags[i]);
        if (field && field->data)
            ok = tp_metadata_add(&decoder->metadata,
                                 (tp_item){TP_ITEM_TIFF_TAG, TP_ESSENTIAL, "the colour model",
                                           model_tags[i], field->type, .data = field->data,
                                           .size = field->size},
                                 error);
    }
    tp_ifd_free(&ifd);
    return ok;
}

static bool write_exif(const tp_item *item, tp_ifd *ifd, bool *kept, tp_error *error)
{
    tp_ifd exif;
    tp_ifd_source source = {.bytes = item->data, .size = item->size};
    *kept = tp_ifd_read(&source, 0, &exif, NULL);
    bool ok = !source.out_of_memory || tp_no_memory(error);
    for (size_t i = 0; *kept && ok && i < exif.count; i++) {
        tp_field *field = &exif.fields[i];
        if (is_from_camera(field->tag) || field->type == TIFF_ASCII)
            ok = (field->tag < TIFFTAG_DOCUMENTNAME || field->tag == TP_TAG_GDAL_NODATA) ||
                 tp_ifd_move(ifd, field, error);
    }
    tp_ifd_free(&exif);
    return ok;
}

static bool write_item(const tp_item *item, tp_ifd *ifd, bool *kept, tp_error *error)
{
    if (item->kind == TP_ITEM_EXIF)
        return write_exif(item, ifd, kept, error);
    int tag = item->code, type = item->type;
    for (int i = 0; i < TP_COUNT(texts) && item->kind == TP_ITEM_TEXT; i++) {
        if (strcmp(item->name, texts[i].keyword) == 0) {
            tag = texts[i].tag;
            type = TIFF_ASCII;
        }
    }
    for (int i = 0; i < TP_COUNT(blocks); i++) {
        if (item->kind == blocks[i].kind) {
            tag = blocks[i].tag;
            type = blocks[i].type;
        }
    }
    *kept = tag == TIFFTAG_RESOLUTIONUNIT; /* which write_resolution has followed */
    if (*kept)
        return true;
    *kept = tag && !tp_ifd_find(ifd, tag);
    return !*kept ||
           tp_ifd_add(ifd, tag, type, item->data, item->size + (item->kind == TP_ITEM_TEXT), error);
}

static bool write_resolution(const tp_metadata *metadata, tp_ifd *ifd, tp_error *error)
{
    if (!(metadata->resolution[0] > 0 && metadata->resolution[1] > 0))
        return true;
    uint16_t unit = metadata->per_metre ? RESUNIT_INCH : RESUNIT_NONE;
    for (size_t i = 0; i < metadata->count; i++) { /* ImageJ's description may count on that */
        if (metadata->items[i].kind == TP_ITEM_TIFF_TAG &&
            metadata->items[i].code == TIFFTAG_RESOLUTIONUNIT)
            unit = RESUNIT_CENTIMETER;
    }
    double metres = unit == RESUNIT_INCH ? TP_METRES_PER_INCH : unit == RESUNIT_NONE ? 1 : 0.01;
    for (int axis = 0; axis < 2; axis++) {
        double value = metadata->resolution[axis] * metres;
        /* PNG counts whole pixels a metre, which puts 300 an inch at 299.9994. */
        if (unit == RESUNIT_INCH && value > 1 &&
            fabs(value - round(value)) < TP_METRES_PER_INCH / 2)
            value = round(value);
        double under = value == floor(value)
                           ? 1
                           : fmax(1, fmin(floor(INT32_MAX / value), value < 1 ? 1e9 : 1e6));
        uint32_t ratio[2] = {(uint32_t)fmax(1, fmin(round(value * under), UINT32_MAX)),
                             (uint32_t)under};
        if (!tp_ifd_add(ifd, TIFFTAG_XRESOLUTION + axis, TIFF_RATIONAL, ratio, sizeof ratio, error))
            return false;
    }
    return tp_ifd_add(ifd, TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, &unit, sizeof unit, error);
}

/* An OME-TIFF that is made of plain frames has one image, whose planes must be alike. If their
 * number is not known ahead, the first directory waits in memory, and each page corrects its count.
 */
static bool count_ome_plane(tp_encoder *encoder, tp_error *error)
{
    const tp_container_writer *file = encoder->container;
    const tp_description *source = file->source ? file->source->description : NULL;
    tp_tiff_writer *writer = file->state->priv;
    if (!tp_is_ome_name(file->path) || (source && source->series_count > 0) ||
        (!file->source && file->planned > 1 && file->observer->options->stack))
        return true;
    if (file->state->frames == 0)
        writer->first_page = encoder->layout;
    if (!tp_same_layout(&writer->first_page, &encoder->layout))
        return tp_fail(error, "its pages would differ in size or type, which OME-TIFF cannot hold "
                              "in one image; leave .ome out of its name");
    bool is_unknown = file->planned == 0 || (file->source && file->source->is_video);
    writer->defers |= is_unknown;
    const tp_field *text = writer->deferred_count > 0 && is_unknown
                               ? tp_ifd_find(writer->deferred, TIFFTAG_IMAGEDESCRIPTION)
                               : NULL;
    if (text)
        tp_ome_set_times((char *)text->data, file->state->frames + 1);
    return true;
}

bool tp_tiff_write_tags(tp_encoder *encoder, const tp_metadata *metadata, tp_ifd *ifd,
                        tp_error *error)
{
    bool ok = count_ome_plane(encoder, error) && write_resolution(metadata, ifd, error);
    for (size_t i = 0; ok && i < metadata->count; i++) {
        bool kept;
        const tp_item *item = &metadata->items[i];
        ok = item->kind == TP_ITEM_PICTURE
                 ? tp_tiff_keep_picture(encoder, metadata, item, &kept, error)
                 : write_item(item, ifd, &kept, error);
        if (!kept)
            tp_list_name(&encoder->dropped, item->name);
    }
    return ok;
}

bool tp_tiff_write_level_tags(const tp_metadata *metadata, const tp_ifd *full, int level,
                              tp_ifd *ifd, tp_error *error)
{
    const size_t most_profile_bytes = 64 * TP_KIB; /* a scanner's may outweigh the levels */
    for (const tp_field *field = full->fields; field < full->fields + full->count; field++) {
        bool is_needed = field->tag == TIFFTAG_COLORMAP ||
                         (field->tag == TIFFTAG_ICCPROFILE && field->size <= most_profile_bytes);
        for (int i = 0; i < TP_COUNT(model_tags); i++)
            is_needed |= field->tag == model_tags[i];
        if (is_needed && !tp_ifd_add(ifd, field->tag, field->type, field->data, field->size, error))
            return false;
    }
    tp_metadata reduced = *metadata;
    for (int axis = 0; axis < 2; axis++)
        reduced.resolution[axis] = ldexp(metadata->resolution[axis], -level);
    return write_resolution(&reduced, ifd, error);
}
