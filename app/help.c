#include "app/help.h"

#include "app/option_table.h"

#include <string.h>

#define USAGE "Usage: tilepipe IN OUT [-f FILTER]... [OPTION]...\n"

#define EXAMPLES                                                                                   \
    "  tilepipe scan.tif clean.tif -f median:2 -f unsharp\n"                                       \
    "  tilepipe photos/ small/ -f resize:width=1600 --format webp\n"                               \
    "  tilepipe clip.mp4 clean.mp4 -f nlmeans\n"                                                   \
    "  tilepipe 'lights/*.fits' m31.fits --stack median\n"                                         \
    "  tilepipe in.png -f emboss.cl --view\n"

void app_print_help(FILE *file)
{
    fputs(USAGE "Filters images and video on a GPU or CPU. IN and OUT are files, folders,\n"
                "patterns such as f%04d.png, or - for standard input and output.\n\n" EXAMPLES "\n"
                "  -f, --filter NAME[:ARGS]  Add a filter to the chain (default: blur, sobel)\n"
                "  --format NAME             The format of OUT, where its name does not tell\n"
                "  --quality 1..100          The quality of a lossy format (default: 90)\n"
                "  --recursive               Take a folder's subfolders too\n"
                "  --resume                  Skip the frames whose output exists\n"
                "  --view                    Watch the job, and tune its filters, in a window\n"
                "  --info                    Describe IN, and write nothing\n"
                "  --device gpu|cpu          Choose the device (see --list-devices)\n"
                "  --keep-warm SECONDS       Keep the device open, so later runs start at once\n"
                "  -q, --quiet               Print only warnings and errors\n\n"
                "See --help-all for every option, --list-filters for the filters, and\n"
                "man tilepipe for both.\n",
          file);
}

/* Breaks the text at its newlines, and at spaces so that it fits 80 columns. */
static void put_indented(FILE *file, const char *text)
{
    const int indent = 8, room = 80 - indent;
    while (*text) {
        int length = (int)strcspn(text, "\n");
        if (length > room) {
            length = room;
            while (length > 1 && text[length] != ' ')
                length--;
        }
        fprintf(file, "%*s%.*s\n", indent, "", length, text);
        text += length + (text[length] != '\0');
    }
}

void app_print_all_help(FILE *file)
{
    fputs(USAGE "\n"
                "Streams images and video through a chain of filters on an OpenCL device, tile\n"
                "by tile. IN and OUT are files, folders, patterns such as f%04d.png, or - for\n"
                "standard input and output. IN may be a quoted glob.\n\n"
                "It reads and writes PNG, APNG, JPEG, TIFF, WebP, AVIF, HEIC, JPEG XL, OpenEXR,\n"
                "DPX, FITS, Zarr, PNM, PFM, BMP, TGA, HDR and Y4M, and video through FFmpeg. It\n"
                "also reads GIF.\n\n" EXAMPLES,
          file);
    for (const app_option *o = app_options; o->kind != APP_END; o++) {
        if (o->kind == APP_HEADING) {
            fprintf(file, "\n%s\n", o->help);
            continue;
        }
        fprintf(file, o->letter ? "  -%c, " : "  ", o->letter);
        fprintf(file, "%s%s%s\n", o->name, o->value ? " " : "", o->value ? o->value : "");
        put_indented(file, o->help);
    }
    fputs("\nExit status: 0 done; 1 a file, kernel or device failed; 2 wrong usage.\n", file);
}
