/* Corrects or drops the cards that a job makes false. The encoder sees to those that describe the
 * samples' type, and to the checksums. */
#include "formats/fits/fits.h"

#include <math.h>

#define ESSENTIAL                                                                                  \
    "SIMPLE BITPIX NAXIS NAXIS# BSCALE BZERO BLANK BUNIT ROWORDER BAYERPAT XBAYROFF YBAYROFF "     \
    "COLORSPC CSPACE WCSAXES? WCSNAME? CTYPE#? CUNIT#? CRPIX#? CRVAL#? CDELT#? CROTA# CNAME#? "    \
    "PC#_#? CD#_#? PC00# CD00# PV#_#? PS#_#? PROJP# LONPOLE? LATPOLE? RADESYS? RADECSYS EQUINOX? " \
    "EPOCH DATE-OBS MJD-OBS MJDREF* DATEREF TIMESYS RESTFRQ? RESTFREQ RESTWAV? SPECSYS? VELREF "   \
    "BMAJ BMIN BPA A_* B_* AP_* BP_* WAT#_# CPDIS#? CQDIS#? DP#? DQ#? PLTRA? PLTDEC* PPO# AMDX# "  \
    "AMDY# CNPIX# XPIXELSZ YPIXELSZ"
#define SECTIONS                                                                                   \
    "DATASEC TRIMSEC BIASSEC CCDSEC DETSEC AMPSEC ORIGSEC IMAGESEC DSEC* TSEC* BSEC* CSEC* ASEC* " \
    "XORGSUBF YORGSUBF"
#define BINNING "XBINNING YBINNING CCDXBIN CCDYBIN CCDBIN# BINX BINY BINNING CCDSUM"
#define MOSAIC "BAYERPAT XBAYROFF YBAYROFF COLORTYP"

/* Fills in the first two axes. The transform is of the upright picture, with edges at whole
 * numbers.
 */
static void map_plane(const tp_fits_image *image, const tp_change *change, tp_fits_map *map)
{
    double up = image->top_down ? 1 : -1;
    tp_transform linear = change->transform;
    linear.origin[0] = linear.origin[1] = 0;
    for (int j = 0; j < 2; j++) {
        double step[2] = {j == 0, j == 0 ? 0 : up};
        tp_transform_point_back(&linear, step);
        map->matrix[0][j] = step[0];
        map->matrix[1][j] = step[1] * up;
    }
    double zero[2] = {-0.5, image->top_down ? -0.5 : change->to.height + 0.5};
    tp_transform_point_back(&change->transform, zero);
    map->shift[0] = zero[0] + 0.5;
    map->shift[1] = image->top_down ? zero[1] + 0.5 : (double)image->size[1] + 0.5 - zero[1];
}

static int64_t place_of(const tp_fits_job *job, int64_t index, int64_t stride, int64_t size)
{
    return (job->frames ? job->frames[index] : job->first + index) / stride % size;
}

/* Fills in the further axes and their new sizes. A stacked plane lies at the middle of its layers,
 * and is as thick as all of them. False unless the frames fill a box, in even steps. */
static bool map_frames(const tp_fits_image *image, const tp_fits_job *job, tp_fits_map *map,
                       int64_t *size)
{
    int third = image->channels == 1 ? 2 : 3;
    int64_t stride = 1, box = 1, pages = 1;
    for (int axis = third; axis < image->axes && job->count; stride *= image->size[axis++]) {
        int64_t first = place_of(job, 0, stride, image->size[axis]), step = 0, extent = 1;
        for (int64_t i = box; i < job->count; i += box, extent++) {
            int64_t moved = place_of(job, i, stride, image->size[axis]) - first;
            step = step ? step : moved;
            if (moved == 0 || moved != step * extent)
                break;
        }
        for (int64_t i = 0; i < job->count; i++) {
            if (place_of(job, i, stride, image->size[axis]) != first + i / box % extent * step)
                return false;
        }
        bool is_combined = job->combined & 1U << (axis == third ? TP_PLANE_Z : TP_PLANE_T);
        double each = extent > 1 ? (double)step : 1, layers = is_combined ? (double)extent : 1;
        map->matrix[axis][axis] = each * layers;
        map->shift[axis] = (double)first + 1 + each * (layers - 1) / 2 - each * layers;
        box *= extent;
        pages *= size[axis] = is_combined ? 1 : extent;
    }
    return box == job->count && pages == job->pages;
}

/* Returns whether the output has all the input's planes, as they are. */
static bool follow_axes(tp_fits_image *image, const tp_fits_job *job, tp_fits_map *map,
                        tp_text *lost)
{
    tp_cards *cards = &image->cards;
    int64_t size[TP_FITS_MOST_AXES];
    memcpy(size, image->size, sizeof size);
    tp_fits_map mapped = *map;
    if (image->channels != job->change->to.channels || !map_frames(image, job, &mapped, size)) {
        if (image->channels == 3)
            tp_cards_remove(cards, "CTYPE3 COLORSPC CSPACE", NULL);
        tp_fits_drop_further_wcs(cards, lost);
        tp_fits_set_axes(cards, 2, size);
        return false;
    }
    bool is_whole = memcmp(size, image->size, sizeof size) == 0;
    int axes = is_whole || job->pages > 1 ? image->axes : image->channels == 1 ? 2 : 3;
    tp_fits_set_axes(cards, axes, size);
    /* A plane that was taken from a cube keeps its place along the axes that it no longer has. */
    if (axes < image->axes && !tp_cards_find(cards, "WCSAXES") &&
        tp_cards_have(cards, "CTYPE# CRPIX# CRVAL#")) {
        tp_cards_set_whole(cards, "WCSAXES", image->axes);
        tp_cards_move_up(cards, "WCSAXES", 3 + (size_t)axes + !!tp_cards_find(cards, "EXTEND"));
    }
    *map = mapped;
    return is_whole;
}

static void follow_pixel_size(tp_cards *cards, const tp_fits_map *map, tp_text *lost)
{
    static const char *const pairs[][2] = {
        {"XPIXSZ", "YPIXSZ"}, {"PIXSIZE1", "PIXSIZE2"}, {"SECPIX1", "SECPIX2"}};
    const double(*m)[TP_FITS_MOST_AXES] = map->matrix;
    for (int i = 0; i < TP_COUNT(pairs); i++) {
        double x = tp_cards_number(cards, pairs[i][0], NAN);
        double y = tp_cards_number(cards, pairs[i][1], x);
        for (int j = 0; j < 2; j++) {
            double old = j ? y : x, now = hypot(m[0][j] * x, m[1][j] * y);
            if (fabs(now - old) > 1e-12 * old && tp_cards_find(cards, pairs[i][j]))
                tp_cards_set_real(cards, pairs[i][j], now);
        }
    }
    bool resizes =
        fabs(hypot(m[0][0], m[1][0]) - 1) > 1e-12 || fabs(hypot(m[0][1], m[1][1]) - 1) > 1e-12;
    bool is_square = tp_cards_number(cards, "XBINNING", 0) == tp_cards_number(cards, "YBINNING", 1);
    if (resizes || (m[0][1] != 0 && !is_square))
        tp_cards_remove(cards, BINNING, lost);
    if (resizes)
        tp_cards_remove(cards, "PIXSCALE PIXSCAL# SECPIX PIXSIZE PLTSCALE", lost);
    if (m[0][1] != 0 || m[0][0] < 0 || m[1][1] < 0)
        tp_cards_remove(cards, "ORIENTAT", lost);
}

/* Programs count a mosaic's rows from either end, so it must be the same from both. */
static bool keeps_mosaic(const tp_fits_job *job, const tp_fits_map *map)
{
    const tp_change *change = job->change;
    return !job->spreads && change->from.channels == change->to.channels &&
           tp_fits_only_shifts(map) && fmod(map->shift[0], 2) == 0 && fmod(map->shift[1], 2) == 0 &&
           (change->from.height - change->to.height) % 2 == 0;
}

static void adapt(tp_fits_image *image, const tp_fits_job *job, tp_text *lost)
{
    const tp_change *change = job->change;
    tp_cards *cards = &image->cards;
    if (change->strip) {
        tp_cards_keep_only(cards, ESSENTIAL);
        if (image->channels == 3 && !tp_fits_says_rgb(cards))
            tp_cards_set_string(cards, "CTYPE3", "RGB");
    }
    tp_fits_map map = {0};
    for (int i = 0; i < TP_FITS_MOST_AXES; i++)
        map.matrix[i][i] = 1;
    map_plane(image, change, &map);
    bool is_whole = follow_axes(image, job, &map, lost);
    tp_fits_follow_wcs(cards, &map, lost);
    if (!change->same_samples || !is_whole)
        tp_cards_remove(cards, "DATAMIN DATAMAX DATAMEAN GOODMIN GOODMAX GOODMEAN IRAF-M*", lost);
    if (!tp_fits_stays(&map) || change->from.width != change->to.width ||
        change->from.height != change->to.height)
        tp_cards_remove(cards, SECTIONS, lost);
    follow_pixel_size(cards, &map, lost);
    if (!keeps_mosaic(job, &map))
        tp_cards_remove(cards, MOSAIC, lost);
    if (job->sums)
        tp_cards_remove(cards, "EXPTIME EXPOSURE DARKTIME LIVETIME SATURATE", lost);
    if (job->stretches)
        tp_cards_remove(cards, "BUNIT SATURATE MAGZP MAGZERO PHOTFLAM CBLACK CWHITE PEDESTAL",
                        lost);
}

bool tp_fits_adapt(tp_metadata *metadata, const tp_fits_job *job, tp_text *lost, tp_error *error)
{
    tp_item *old = tp_metadata_find(metadata, TP_ITEM_FITS_HEADER, NULL);
    if (!old)
        return true;
    tp_item item = *old;
    tp_fits_image image = {0};
    tp_text_append(&image.cards, (const char *)old->data, old->size);
    tp_metadata_remove(metadata, old);
    bool ok = image.cards.failed ? tp_no_memory(error) : tp_fits_describe(&image, error);
    if (ok)
        adapt(&image, job, lost);
    item.data = (uint8_t *)image.cards.data;
    item.size = image.cards.length;
    ok = ok && (image.cards.failed ? tp_no_memory(error) : tp_metadata_add(metadata, item, error));
    tp_text_free(&image.cards);
    return ok;
}
