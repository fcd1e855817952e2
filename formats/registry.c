/* The table of formats, and choosing from it. */
#include "formats/registry.h"

#include "formats/avif/avif.h"
#include "formats/dpx/dpx.h"
#include "formats/exr/exr.h"
#include "formats/fits/fits.h"
#include "formats/gif/gif.h"
#include "formats/heic/heic.h"
#include "formats/jpeg/jpeg.h"
#include "formats/jxl/jxl.h"
#include "formats/png/png.h"
#include "formats/pnm/pnm.h"
#include "formats/stb/stb.h"
#include "formats/tiff/tiff.h"
#include "formats/video/ffmpeg.h"
#include "formats/video/y4m.h"
#include "formats/webp/webp.h"
#include "formats/zarr/node.h"
#include "formats/zarr/zarr.h"

#include <string.h>
#include <strings.h>

/* TGA has no signature, so it is guessed only when nothing else fits. */
static const tp_format *const formats[] = {
    &tp_png_format,  &tp_jpeg_format, &tp_tiff_format, &tp_pbm_format, &tp_pgm_format,
    &tp_ppm_format,  &tp_pnm_format,  &tp_pam_format,  &tp_pfm_format, &tp_bmp_format,
    &tp_gif_format,  &tp_hdr_format,  &tp_y4m_format,  &tp_tga_format, &tp_apng_format,
    &tp_dpx_format,  &tp_exr_format,  &tp_fits_format, &tp_cog_format, &tp_zarr_format,
#ifdef TP_HAVE_WEBP
    &tp_webp_format,
#endif
#ifdef TP_HAVE_AVIF
    &tp_avif_format,
#endif
#ifdef TP_HAVE_HEIC
    &tp_heic_format,
#endif
#ifdef TP_HAVE_JXL
    &tp_jxl_format,
#endif
};

/* Files that users will try, so that the error can say what they are. A build may lack the formats
 * that come from an optional library. */
static const struct {
    const char *name, *magic;
    size_t offset;
} foreign[] = {
    {"WebP", "WEBP", 8},         {"HEIC", "ftyphe", 4},       {"HEIF", "ftypmif", 4},
    {"AVIF", "ftypavi", 4},      {"Canon raw", "ftypcrx", 4}, {"Canon raw", "CR\2", 8},
    {"Fuji raw", "FUJIFILM", 0}, {"HEIF", "ftypmsf", 4},      {"JPEG XL", "\xff\x0a", 0},
    {"JPEG XL", "JXL ", 4},      {"JPEG 2000", "jP  ", 4},    {"JPEG 2000", "\xff\x4f\xff\x51", 0},
    {"PDF", "%PDF", 0},          {"Photoshop", "8BPS", 0},    {"QOI", "qoif", 0},
    {"DDS", "DDS ", 0},          {"DICOM", "DICM", 128},      {"SVG", "<svg", 0},
    {"SVG or XML", "<?xml", 0},
};

/* The formats above, then FFmpeg's, then NULL. */
static const tp_format *format_at(int index)
{
    return index < TP_COUNT(formats) ? formats[index]
                                     : tp_ffmpeg_format_at(index - TP_COUNT(formats));
}

static bool recognises(const tp_format *format, const uint8_t *start, size_t size)
{
    for (int i = 0; i < TP_COUNT(format->signatures) && format->signatures[i]; i++) {
        if (tp_starts_with(start, size, format->signatures[i]))
            return true;
    }
    return format->recognise && format->recognise(start, size);
}

static tp_hint format_names(const char *typed, bool written)
{
    tp_hint hint = {.typed = typed};
    for (int i = 0; format_at(i); i++) {
        if (written ? format_at(i)->open_encoder != NULL
                    : format_at(i)->recognise || *format_at(i)->signatures)
            tp_hint_add(&hint, format_at(i)->name);
    }
    return hint;
}

const tp_format *tp_format_of_input(tp_input *input, tp_error *error)
{
    const size_t signature_bytes = 132;
    if (S_ISDIR(input->status.st_mode)) {
        if (tp_zarr_is_node(input->fd, "."))
            return &tp_zarr_format;
        tp_fail(error, "is a folder, not a file");
        return NULL;
    }
    /* A live pipe of small frames may not have that many yet. */
    if (recognises(&tp_y4m_format, input->buffer, tp_input_peek(input, strlen(TP_Y4M_MAGIC))))
        return &tp_y4m_format;
    size_t size = tp_input_peek(input, signature_bytes);
    if (input->failure || size == 0) {
        tp_fail(error, "%s", input->failure ? strerror(input->failure) : "the file is empty");
        return NULL;
    }
    tp_hint known = format_names("", false);
    const tp_format *found = NULL;
    for (int i = TP_COUNT(formats) - 1; i >= 0; i--) {
        if (recognises(formats[i], input->buffer, size) && !(found && formats[i] == &tp_tga_format))
            found = formats[i];
    }
    for (int i = 0; i < TP_COUNT(foreign) && (!found || found == &tp_tiff_format); i++) {
        size_t at = TP_MIN(foreign[i].offset, size);
        bool in_tiff = strcmp(foreign[i].magic, "CR\2") == 0;
        if (in_tiff == (found != NULL) &&
            tp_starts_with(input->buffer + at, size - at, foreign[i].magic)) {
            tp_fail(error, "%s files cannot be read; convert it to one of: %s", foreign[i].name,
                    known.valid);
            return NULL;
        }
    }
    if (!found && tp_fits_is_gzipped(input))
        return &tp_fits_format;
    if (!found || found == &tp_tga_format) {
        const tp_format *video =
            tp_ffmpeg_format_of(input->buffer, tp_input_peek(input, TP_FFMPEG_SIGNATURE_BYTES));
        found = video ? video : found;
    }
    if (!found)
        tp_fail(error,
                "not an image in a known format (%s) nor a video, or its signature is damaged",
                known.valid);
    return found;
}

static const tp_format *find_format(const char *extension)
{
    for (int i = 0; format_at(i); i++) {
        for (const char *const *known = format_at(i)->extensions; *known; known++) {
            if (strcasecmp(extension, *known) == 0)
                return format_at(i);
        }
    }
    return NULL;
}

const tp_format *tp_format_for_output(const char *name, const char *path, const tp_format *fallback,
                                      tp_error *error)
{
    const char *dot = strrchr(path, '.');
    if (!name && dot && !strchr(dot, '/'))
        name = dot + 1;
    const tp_format *format = name ? find_format(name) : NULL;
    if (format && format->open_encoder)
        return !format->can_write || format->can_write(error) ? format : NULL;
    if (!name && tp_is_stream(path) && fallback->can_write && !fallback->can_write(NULL))
        return &tp_jpeg_format;
    if (!name && tp_is_stream(path))
        return fallback->open_encoder ? fallback
               : fallback->is_video   ? &tp_y4m_format
                                      : &tp_png_format;
    tp_hint hint = format_names(name ? name : "", true);
    if (format)
        tp_misuse(error, "%s is read but not written. Valid: %s", format->name, hint.valid);
    else if (name && (strcasecmp(name, "fz") == 0 || strcasestr(path, ".fits.gz")))
        tp_misuse(error, "compressed FITS is read but not written; end the name in .fits");
    else if (name)
        tp_hint_fail(&hint, "output format", error);
    else
        tp_misuse(error,
                  "the name does not tell a format; add an extension, or state the format (%s)",
                  hint.valid);
    return NULL;
}

bool tp_open_file(tp_container *container, const char *path, const tp_decoder *settings,
                  tp_error *error)
{
    *container = (tp_container){0};
    tp_input *input = tp_input_open(path, error);
    const tp_format *format = input ? tp_format_of_input(input, error) : NULL;
    if (format)
        return tp_container_open(container, format, input, path, settings, error);
    tp_input_close(input);
    return false;
}

bool tp_open_still(tp_container *container, tp_decoder *decoder, const char *path, tp_error *error)
{
    bool ended;
    bool ok = tp_open_file(container, path, decoder, error) &&
              (!container->is_video || tp_fail(error, "is a video, where one image is needed")) &&
              tp_container_next(container, decoder, &ended, error);
    if (ok && container->frames > 1)
        tp_warn(decoder->observer, "%s: only the first of its %s is read", decoder->name,
                container->fps[0] ? "frames" : "pages");
    return ok;
}
