#include "viewer/draw/font.h"

#include <fcntl.h>
#include <math.h>
#include <stb_truetype.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_easy_font.h>
#pragma GCC diagnostic pop

enum {
    FILES = VIEW_SMALL /* small text is plain text */
};

/* Plain, bold and fixed-width: DejaVu on Debian, Fedora, Arch and SUSE; Liberation; macOS. */
#define FONT(folder, name) "/usr/share/fonts/" folder "/" name ".ttf"
#define DEJAVU(sans, mono)                                                                         \
    FONT(sans, "DejaVuSans"), FONT(sans, "DejaVuSans-Bold"), FONT(mono, "DejaVuSansMono")
#define LIBERATION(sans, mono)                                                                     \
    FONT(sans, "LiberationSans-Regular"), FONT(sans, "LiberationSans-Bold"),                       \
        FONT(mono, "LiberationMono-Regular")
static const char *const font_paths[][FILES] = {
    {DEJAVU("truetype/dejavu", "truetype/dejavu")},
    {DEJAVU("dejavu-sans-fonts", "dejavu-sans-mono-fonts")},
    {DEJAVU("dejavu", "dejavu")},
    {DEJAVU("TTF", "TTF")},
    {DEJAVU("truetype", "truetype")},
    {LIBERATION("truetype/liberation", "truetype/liberation")},
    {LIBERATION("liberation-sans", "liberation-mono")},
    {LIBERATION("liberation", "liberation")},
    {"/System/Library/Fonts/Supplemental/Arial.ttf",
     "/System/Library/Fonts/Supplemental/Arial Bold.ttf", "/System/Library/Fonts/Menlo.ttc"},
};

static const double em_sizes[VIEW_STYLES] = {13, 13, 12, 11};

typedef struct font {
    void *file; /* NULL if there is no font */
    size_t size;
    stbtt_fontinfo info;
} font;

struct view_fonts {
    font fonts[FILES];
};

static void open_font(font *f, const char *path)
{
    const size_t least_bytes = 1024; /* stb_truetype reads the table of contents unchecked */
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    struct stat status;
    f->size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *data =
        f->size < least_bytes ? MAP_FAILED : mmap(NULL, f->size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (data == MAP_FAILED)
        return;
    int start = stbtt_GetFontOffsetForIndex(data, 0);
    if (start >= 0 && stbtt_InitFont(&f->info, data, start))
        f->file = data;
    else
        munmap(data, f->size);
}

view_fonts *view_fonts_open(tp_error *error)
{
    view_fonts *fonts = tp_alloc(1, sizeof *fonts, error);
    const char *chosen = getenv("TILEPIPE_FONT");
    for (int i = 0; fonts && i < FILES; i++) {
        if (chosen)
            open_font(&fonts->fonts[i], chosen);
        for (int place = 0; !chosen && !fonts->fonts[i].file && place < TP_COUNT(font_paths);
             place++)
            open_font(&fonts->fonts[i], font_paths[place][i]);
    }
    return fonts;
}

void view_fonts_close(view_fonts *fonts)
{
    for (int i = 0; fonts && i < FILES; i++) {
        if (fonts->fonts[i].file)
            munmap(fonts->fonts[i].file, fonts->fonts[i].size);
    }
    free(fonts);
}

static void rasterize_outline(const stbtt_fontinfo *info, double em, int code, view_bitmap *bitmap)
{
    /* Unhinted, it is sharpest if small letters end on a whole pixel. */
    float scale = stbtt_ScaleForMappingEmToPixels(info, (float)em), tall = scale;
    int x0, y0, x1, y1, advance, capital = 0;
    if (stbtt_GetCodepointBox(info, 'x', &x0, &y0, &x1, &y1) && y1 > 0)
        tall = fmaxf(1, roundf(scale * (float)y1)) / (float)y1;
    stbtt_GetCodepointBox(info, 'H', &x0, &y0, &x1, &capital);
    stbtt_GetCodepointHMetrics(info, code, &advance, NULL);
    stbtt_GetCodepointBitmapBox(info, code, scale, tall, &x0, &y0, &x1, &y1);
    bitmap->rect = (tp_rect){x0, y0 + (int)lroundf(tall * (float)capital / 2),
                             TP_MIN(x1 - x0, VIEW_MAX_GLYPH), TP_MIN(y1 - y0, VIEW_MAX_GLYPH)};
    bitmap->advance = (int)lroundf(scale * (float)advance);
    stbtt_MakeCodepointBitmap(info, bitmap->coverage[0], bitmap->rect.width, bitmap->rect.height,
                              VIEW_MAX_GLYPH, scale, tall, code);
}

static char nearest_ascii(int code)
{
    static const struct {
        int code;
        char letter;
    } likes[] = {{0xd7, 'x'},   {0xb7, '-'},   {0x2026, '~'},
                 {0x2192, '>'}, {0x2191, '^'}, {0x2193, 'v'}};
    for (int i = 0; i < TP_COUNT(likes); i++) {
        if (likes[i].code == code)
            return likes[i].letter;
    }
    return code >= ' ' && code <= '~' ? (char)code : '?';
}

/* stb_easy_font makes a letter of rectangles on a grid of 12 rows, with capitals in 7 of them. */
static void rasterize_strokes(double scale, bool fixed, int code, view_bitmap *bitmap)
{
    struct {
        float x, y, z;
        uint8_t colour[4];
    } corners[32][4];
    char letter[] = {nearest_ascii(code), '\0'};
    int times = (int)TP_CLAMP(scale + 0.5, 1, 8);
    int count = stb_easy_font_print(0, 0, letter, NULL, corners, sizeof corners);
    bitmap->rect = (tp_rect){0, -4 * times, 10 * times, 12 * times};
    bitmap->advance = times * (fixed ? 7 : stb_easy_font_width(letter));
    for (int i = 0; i < count; i++) {
        for (int y = (int)corners[i][0].y * times; y < (int)corners[i][2].y * times; y++) {
            for (int x = (int)corners[i][0].x * times; x < (int)corners[i][2].x * times; x++)
                bitmap->coverage[y][x] = UINT8_MAX;
        }
    }
}

void view_rasterize_glyph(const view_fonts *fonts, view_style style, double scale, int code,
                          view_bitmap *bitmap)
{
    const font *f = &fonts->fonts[style % FILES];
    if (!f->file)
        f = &fonts->fonts[VIEW_PLAIN];
    if (f->file)
        rasterize_outline(&f->info, em_sizes[style] * scale, code, bitmap);
    else
        rasterize_strokes(scale, style == VIEW_MONO, code, bitmap);
}
