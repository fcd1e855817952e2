/* Suggestions for a wrong name: the tp_hint of base/text.h. */
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Our names, without dashes in front, and the words of other tools for each. A name is offered only
 * where it is valid. */
static const struct {
    const char *ours, *theirs;
} synonyms[] = {
    {"blur", "gaussian gaussianblur gaussblur gauss gblur soften lowpass"},
    {"box", "boxblur mean average avg avgblur uniform"},
    {"unsharp", "sharpen sharp sharpness unsharpmask usm"},
    {"resize", "scale rescale resample thumbnail thumb shrink zoom downscale upscale downsample "
               "upsample enlarge reduce size zscale"},
    {"grey", "gray grayscale greyscale mono monochrome desaturate luma luminance bw"},
    {"greya", "graya grayalpha la ya"},
    {"invert", "negate negative inverse neg"},
    {"nlmeans", "denoise nlm nonlocalmeans noisereduction hqdn3d"},
    {"median", "despeckle medianblur medfilt rank"},
    {"bilateral", "smartblur surfaceblur"},
    {"sobel", "edge edges edgedetect findedges canny gradient prewitt scharr"},
    {"threshold", "binarize binarise binary"},
    {"levels", "contrast brightness stretch normalize normalise autolevel"},
    {"crop", "cut trim extract extractarea roi"},
    {"convolve", "conv convolution filter2d correlate kernel"},
    {"erode", "erosion minimum min"},
    {"dilate", "dilation maximum max"},
    {"lut", "lut3d lut1d clut cube"},
    {"subtract", "difference diff minus"},
    {"copy", "none null identity convert passthrough"},
    {"smooth", "tmix temporal"},
    {"diffuse", "anisotropic peronamalik"},
    {"sigma", "radius r stddev std"},
    {"radius", "r size"},
    {"amount", "strength"},
    {"h", "strength"},
    {"width", "w"},
    {"height", "h"},
    {"x", "left"},
    {"y", "top"},
    {"low", "min black"},
    {"high", "max white"},
    {"level", "value threshold"},
    {"value", "gamma"},
    {"scale", "factor percent"},
    {"kernel", "filter method interpolation flags"},
    {"matrix", "kernel weights"},
    {"cubic", "bicubic catrom catmullrom"},
    {"linear", "bilinear triangle"},
    {"fit", "contain inside"},
    {"stretch", "fill exact force"},
    {"clamp", "edge replicate nearest extend"},
    {"mirror", "reflect symmetric"},
    {"zero", "constant black"},
    {"mean", "average avg"},
    {"f32", "float float32"},
    {"8", "u8 uint8 uchar byte"},
    {"16", "u16 uint16 ushort"},
    {"s16", "int16 i16 short"},
    {"jpeg", "jpg"},
    {"tiff", "tif geotiff gtiff bigtiff"},
    {"filter", "vf resize scale crop blur sharpen"},
    {"threads", "jobs j workers concurrency"},
    {"quiet", "silent"},
    {"in-place", "overwrite"},
    {"fps", "framerate rate"},
    {"depth", "bitdepth bits dtype"},
    {"device", "gpu cpu"},
    {"memory", "ram maxmemory"},
};

/* These are formats in their own right, however much they look like a slip for another. */
static const char other_formats[] = "webp avif apng heic heif jxl jp2 jng mng dng pdf psd ps svg";

enum {
    LONGEST_NAME = 32
};

/* How well a name explains what was typed, the best first. */
typedef enum nearness {
    SAME_LETTERS,
    SYNONYM,
    ONE_SLIP,
    PREFIX,
    TWO_SLIPS,
    SLIP_IN_SYNONYM,
    UNRELATED
} nearness;

typedef struct letters {
    char text[LONGEST_NAME + 1];
    int count;
} letters;

/* In lower case, and without the signs that join words. */
static letters letters_of(const char *name, size_t length)
{
    letters result = {0};
    for (size_t i = 0; i < length && result.count < LONGEST_NAME; i++) {
        if (!strchr("-_ ", name[i]))
            result.text[result.count++] = (char)tolower((unsigned char)name[i]);
    }
    return result;
}

/* How many characters must be added, removed, changed or swapped. */
static int edit_distance(const letters *from, const letters *to)
{
    const char *a = from->text, *b = to->text;
    int edits[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (int i = 0; i <= from->count; i++) {
        for (int j = 0; j <= to->count; j++) {
            int best = i + j;
            if (i > 0 && j > 0) {
                best = TP_MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = TP_MIN(best, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = TP_MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[from->count][to->count];
}

/* The shorter a word, the more likely it is that a small change makes another word of it. */
static nearness compare(const letters *typed, const letters *name)
{
    int distance = edit_distance(typed, name), shorter = TP_MIN(typed->count, name->count);
    int longer = TP_MAX(typed->count, name->count);
    bool same_start = typed->text[0] == name->text[0];
    bool swaps_start = typed->text[0] == name->text[1] && typed->text[1] == name->text[0];
    if (distance == 0)
        return SAME_LETTERS;
    if (distance == 1 && longer >= 3 &&
        (longer >= 5 || shorter < longer || same_start || swaps_start))
        return ONE_SLIP;
    if (shorter >= (typed->count < name->count ? 3 : 4) &&
        strncmp(typed->text, name->text, (size_t)shorter) == 0)
        return PREFIX;
    return distance == 2 && same_start && shorter >= 6 && longer >= 7 ? TWO_SLIPS : UNRELATED;
}

static nearness nearest_among(const letters *typed, const char *words)
{
    nearness best = UNRELATED;
    while (*words) {
        size_t length = strcspn(words, " ");
        letters word = letters_of(words, length);
        nearness found = compare(typed, &word);
        /* Synonyms are many, so a short word would be one slip from some of them by chance. */
        if (found == SAME_LETTERS || word.count >= 6)
            best = TP_MIN(best, found);
        words += length + (words[length] == ' ');
    }
    return best;
}

static nearness nearness_of(const char *text, const char *name)
{
    letters typed = letters_of(text, strlen(text)), ours = letters_of(name, strlen(name));
    if (typed.count == 0)
        return UNRELATED;
    nearness best = compare(&typed, &ours);
    if (best != SAME_LETTERS && nearest_among(&typed, other_formats) == SAME_LETTERS)
        return UNRELATED;
    for (int i = 0; i < TP_COUNT(synonyms); i++) {
        nearness found = strcmp(synonyms[i].ours, name + strspn(name, "-")) == 0
                             ? nearest_among(&typed, synonyms[i].theirs)
                             : UNRELATED;
        if (found <= ONE_SLIP)
            best = TP_MIN(best, found == SAME_LETTERS ? SYNONYM : SLIP_IN_SYNONYM);
    }
    return best;
}

void tp_hint_add(tp_hint *hint, const char *name)
{
    int distance = (int)nearness_of(hint->typed, name);
    if (!hint->nearest || distance < hint->distance) {
        hint->nearest = name;
        hint->distance = distance;
    }
    size_t used = strlen(hint->valid);
    snprintf(hint->valid + used, sizeof hint->valid - used, "%s%s", used ? ", " : "", name);
}

bool tp_hint_fail(const tp_hint *hint, const char *what, tp_error *error)
{
    if (!hint->nearest)
        return tp_misuse(error, "unknown %s '%s': there are none", what, hint->typed);
    if (hint->distance == UNRELATED)
        return tp_misuse(error, "unknown %s '%s'. Valid: %s", what, hint->typed, hint->valid);
    return tp_misuse(error, "unknown %s '%s'; did you mean '%s'? Valid: %s", what, hint->typed,
                     hint->nearest, hint->valid);
}
