#include "pipeline/paths/non_images.h"

#include "base/drafts.h"
#include "formats/registry.h"
#include "formats/stb/stb.h"
#include "pipeline/paths/names.h"
#include "pipeline/paths/stores.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Such a file is meant as a picture. If it is damaged or of a foreign kind, the user must hear. */
static const char pictures[] =
    "png apng jpg jpeg jpe jfif tif tiff btf svs pbm pgm ppm pnm pam pfm bmp tga gif hdr "
    "exr heic heif hif avif webp jxl jp2 j2k psd qoi dpx cin dds fits fit fts fz dcm "
    "cr2 cr3 nef arw dng raf orf rw2 pef";
static const char videos[] =
    "y4m mp4 m4v mov mkv webm avi mxf mpg mpeg mts m2ts wmv flv ogv 3gp qt vob nut ivf";

/* Notes that could start like an image, then images that only accompany or predate another. */
static const char sidecars[] = "txt md csv json xml xmp log ini ovr msk thm bak orig tmp part "
                               "tfw tifw pgw pngw jgw jpgw bpw wld prj rpb tab";

/* Drawings, documents and the files of instruments: pictures of a kind that is seldom meant. */
static const char other_pictures[] =
    "svg svgz pdf eps ai ico icns cur xcf psb kra ora pcx ras sgi rgb xpm jxr wdp ktx ktx2 "
    "jpx jpf j2c crw nrw srw sr2 3fr iiq x3f rwl erf mrw braw r3d ari "
    "czi nd2 lif oib oif oir vsi ims mrxs zvi dm3 dm4 mrc nii nrrd mha mhd ser xisf ecw sid "
    "h264 h265 hevc m2v dv asf rm 3g2";

/* Sound, in the containers that video has too. */
static const char sounds[] = "m4a m4b m4p m4r mka weba ogg oga opus spx wma aac ac3 mp3 wav 3ga";

/* World files, then other georeferencing, a mask and overviews. */
static const char georeferences[] = "wld tfw tifw tiffw pgw pngw jgw jpgw jpegw bpw bmpw gfw gifw "
                                    "prj rpb tab msk ovr";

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
static tp_listed_kind classify_by_content(const char *path)
{
    const char *extension = tp_extension(path);
    tp_input *input = tp_input_open(path, NULL);
    if (!input)
        return TP_LISTED_IMAGE; /* it may be one, and its turn will report the cause */
    tp_error cause;
    const tp_format *format = tp_format_of_input(input, &cause);
    bool is_markup = input->buffer[0] == '<';
    tp_input_close(input);
    if (format && format != &tp_tga_format &&
        (!format->is_video || strcasecmp(extension, "ts") == 0))
        return TP_LISTED_IMAGE;
    /* The error names a format that is known but not read. XML is among those, and is seldom SVG.
     */
    bool is_known = format ? format->is_video && !is_among(extension, sounds)
                           : !is_markup && strstr(cause.message, "files cannot be read");
    return is_known || is_among(extension, other_pictures) ? TP_LISTED_UNUSED : TP_LISTED_NON_IMAGE;
}

size_t tp_plain_fits_length(const char *path)
{
    const char *packing = tp_extension(path);
    if (!is_among(packing, "fz gz"))
        return 0;
    char plain[PATH_MAX];
    size_t length = (size_t)snprintf(plain, sizeof plain, "%.*s", (int)(packing - path) - 1, path);
    return is_among(tp_extension(plain), "fits fit fts") ? length : 0;
}

tp_listed_kind tp_classify(const char *path, bool is_regular, const char *asked)
{
    const char *name = tp_base_name(path), *extension = tp_extension(path);
    if (strncmp(name, "._", 2) == 0 || /* macOS keeps a file's attributes there */
        tp_is_draft_name(name))
        return TP_LISTED_NON_IMAGE;
    bool is_picture =
        is_among(extension, pictures) || is_among(extension, videos) || tp_plain_fits_length(path);
    struct stat status;
    if (!is_regular && stat(path, &status) != 0)
        return is_picture ? TP_LISTED_IMAGE : TP_LISTED_NON_IMAGE;
    if (!is_regular && S_ISDIR(status.st_mode))
        return tp_is_unfinished_store(path) ? TP_LISTED_NON_IMAGE
               : tp_is_zarr(path)           ? TP_LISTED_STORE
                                            : TP_LISTED_FOLDER;
    if (!is_regular && !S_ISREG(status.st_mode)) /* a pipe could keep the job waiting for ever */
        return is_picture ? TP_LISTED_UNUSED : TP_LISTED_NON_IMAGE;
    if (is_picture)
        return TP_LISTED_IMAGE;
    bool is_sidecar = is_among(extension, sidecars) || path[strlen(path) - 1] == '~';
    return is_sidecar && strcmp(extension, tp_extension(asked)) != 0 ? TP_LISTED_NON_IMAGE
                                                                     : classify_by_content(path);
}

bool tp_is_named_video(const char *path)
{
    return is_among(tp_extension(path), videos) || is_among(tp_extension(path), "ts");
}

bool tp_is_named_heic(const char *path)
{
    return is_among(tp_extension(path), "heic heif hif");
}

bool tp_is_sidecar_of(const char *path, const char *image)
{
    const char *extension = tp_extension(path), *own = tp_extension(image);
    if (strcasecmp(extension, "xml") == 0)
        extension = "aux.xml";
    else if (!is_among(extension, georeferences))
        return false;
    char appended[PATH_MAX], exchanged[PATH_MAX];
    snprintf(appended, sizeof appended, "%s.%s", image, extension);
    snprintf(exchanged, sizeof exchanged, "%.*s.%s", (int)(own - image) - (*own != 0), image,
             extension);
    return tp_is_same_place(path, appended) || tp_is_same_place(path, exchanged);
}
