#include "pipeline/paths/non_images.h"

#include "formats/registry.h"
#include "formats/stb/stb.h"
#include "pipeline/paths/names.h"

#include <string.h>
#include <strings.h>

/* Such a file is meant as a picture. If it is damaged or of a foreign kind, the user must hear. */
static const char pictures[] =
    "png apng jpg jpeg jpe jfif tif tiff btf pbm pgm ppm pnm pam pfm bmp tga gif hdr "
    "exr heic heif hif avif webp jxl jp2 j2k psd qoi dpx cin dds fits fit fts dcm "
    "cr2 cr3 nef arw dng raf orf rw2 pef "
    "y4m mp4 m4v mov mkv webm avi mxf mpg mpeg mts m2ts wmv flv ogv 3gp qt vob nut ivf";

/* Notes that could start like an image, then images that only accompany or predate another. */
static const char sidecars[] = "txt md csv json xml xmp log ini ovr msk thm bak orig tmp part "
                               "tfw tifw pgw pngw jgw jpgw bpw wld prj rpb tab";

static bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *at = list; *at; at += *at == ' ') {
        size_t other = strcspn(at, " ");
        if (other == length && strncasecmp(at, word, length) == 0)
            return true;
        at += other;
    }
    return false;
}

/* TGA has no signature, and a video's container may hold only sound: they need their extensions.
 * That of a transport stream is also TypeScript's, so it needs both. */
static bool starts_as_image(const char *path)
{
    tp_input *input = tp_input_open(path, NULL);
    if (!input)
        return true; /* it may be one, and its turn will report the cause */
    tp_error ignored;
    const tp_format *format = tp_format_of_input(input, &ignored);
    tp_input_close(input);
    return format && format != &tp_tga_format &&
           (!format->is_video || strcasecmp(tp_extension(path), "ts") == 0);
}

bool tp_is_non_image(const char *path, bool is_regular, const char *asked)
{
    const char *extension = tp_extension(path);
    if (strncmp(tp_base_name(path), "._", 2) == 0) /* macOS keeps a file's attributes there */
        return true;
    bool is_picture = is_among(extension, pictures);
    struct stat status;
    if (!is_regular && stat(path, &status) != 0)
        return !is_picture;
    if (!is_regular && !S_ISREG(status.st_mode))
        return true;
    if (is_picture)
        return false;
    bool is_sidecar = is_among(extension, sidecars) || path[strlen(path) - 1] == '~';
    return (is_sidecar && strcmp(extension, tp_extension(asked)) != 0) || !starts_as_image(path);
}
