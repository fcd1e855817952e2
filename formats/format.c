#include "formats/format.h"

#include "base/text.h"
#include "formats/png.h"

#include <string.h>
#include <strings.h>

static const tp_format *const formats[] = {&tp_png_format};

/* Files that users will try, so that the error can say what they are. */
static const struct {
    const char *name, *magic;
    size_t offset, size;
} foreign[] = {
    {"JPEG", "\xff\xd8\xff", 0, 3},
    {"TIFF", "II*\0", 0, 4},
    {"TIFF", "MM\0*", 0, 4},
    {"BigTIFF", "II+\0", 0, 4},
    {"BigTIFF", "MM\0+", 0, 4},
    {"GIF", "GIF8", 0, 4},
    {"BMP", "BM", 0, 2},
    {"WebP", "WEBP", 8, 4},
    {"OpenEXR", "v/1\1", 0, 4},
    {"HEIC", "ftyphei", 4, 7},
    {"AVIF", "ftypavi", 4, 7},
    {"JPEG XL", "\xff\x0a", 0, 2},
    {"PDF", "%PDF", 0, 4},
};

static tp_hint format_names(const char *typed)
{
    tp_hint hint = {.typed = typed};
    for (int i = 0; i < TP_COUNT(formats); i++)
        tp_hint_add(&hint, formats[i]->name);
    return hint;
}

static bool refuse(const uint8_t *start, size_t size, tp_error *error)
{
    if (size == 0)
        return tp_fail(error, "the file is empty");
    tp_hint known = format_names("");
    for (int i = 0; i < TP_COUNT(foreign); i++) {
        if (size >= foreign[i].offset + foreign[i].size &&
            memcmp(start + foreign[i].offset, foreign[i].magic, foreign[i].size) == 0)
            return tp_fail(error, "%s files cannot be read; convert it to one of: %s",
                           foreign[i].name, known.valid);
    }
    return tp_fail(error, "not an image in a known format (%s), or its signature is damaged",
                   known.valid);
}

bool tp_reader_open(tp_reader *reader, const char *path, tp_error *error)
{
    const size_t signature_bytes = 16;
    tp_input *input = reader->input = tp_input_open(path, error);
    if (!input)
        return false;
    size_t size = tp_input_peek(input, signature_bytes);
    if (input->failure)
        return tp_fail(error, "%s", strerror(input->failure));
    for (int i = 0; i < TP_COUNT(formats); i++) {
        if (formats[i]->recognise(input->buffer, size)) {
            reader->format = formats[i];
            return reader->format->open_reader(reader, error);
        }
    }
    return refuse(input->buffer, size, error);
}

void tp_reader_close(tp_reader *reader)
{
    if (reader->input)
        reader->input->stopped = true;
    if (reader->state)
        reader->format->close_reader(reader);
    tp_input_close(reader->input);
    tp_metadata_free(&reader->metadata);
    tp_metadata_free(&reader->trailer);
    *reader = (tp_reader){0};
}

uint8_t *tp_reader_alloc_whole(const tp_reader *reader, const char *why, tp_error *error)
{
    size_t bytes = tp_image_bytes(&reader->layout);
    if (bytes <= reader->whole_limit)
        return tp_alloc(bytes, 1, error);
    tp_fail(error, "it is %s, so it must be decoded whole, which needs %s; --memory is %s", why,
            tp_size_text(bytes).text, tp_size_text(reader->whole_limit).text);
    return NULL;
}

static const tp_format *find_format(const char *extension)
{
    for (int i = 0; i < TP_COUNT(formats); i++) {
        for (const char *const *known = formats[i]->extensions; *known; known++) {
            if (strcasecmp(extension, *known) == 0)
                return formats[i];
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
    else if (!name && tp_is_stream(path))
        return fallback;
    const tp_format *format = name ? find_format(name) : NULL;
    if (format)
        return format;
    tp_hint hint = format_names(name ? name : "");
    if (name)
        tp_hint_fail(&hint, "output format", error);
    else
        tp_misuse(error, "the name does not tell a format; add an extension or --format (%s)",
                  hint.valid);
    return NULL;
}
