/* Keeps the world coordinate system (WCS) true when pixels move. A header has a main one, and may
 * have others under the letters A to Z. Each takes pixel coordinates less CRPIX through a matrix,
 * and all that follows that matrix is left alone. */
#include "formats/fits/fits.h"

#include <math.h>
#include <stdlib.h>

enum {
    AXES = TP_FITS_MOST_AXES,
    MOST_ORDER = 15 /* of a SIP polynomial */
};

#define LINEAR "CRPIX#? CRVAL#? CTYPE#? CDELT#? CD#_#? PC#_#?"
#define SIP "A_ORDER B_ORDER AP_ORDER BP_ORDER A_#_# B_#_# AP_#_# BP_#_# A_DMAX B_DMAX"
#define DISTORTIONS "CPDIS#? CQDIS#? DP#? DQ#? CPERR#? CQERR#? DVERR? NPOLEXT"
#define DETECTOR_TABLES "D2IM* AXISCORR"
#define PLATE "PLTRA? PLTDEC? PLTDECSN PPO# AMDX# AMDY# AMDREX# AMDREY# CNPIX# XPIXELSZ YPIXELSZ"

typedef struct matrix {
    double at[AXES][AXES];
} matrix;

static bool is_diagonal(const tp_fits_map *map)
{
    return map->matrix[0][1] == 0 && map->matrix[1][0] == 0;
}

bool tp_fits_only_shifts(const tp_fits_map *map)
{
    return is_diagonal(map) && map->matrix[0][0] == 1 && map->matrix[1][1] == 1;
}

bool tp_fits_stays(const tp_fits_map *map)
{
    return tp_fits_only_shifts(map) && map->shift[0] == 0 && map->shift[1] == 0;
}

/* Turns a difference of the input's coordinates into one of the output's. */
static void undo_matrix(const tp_fits_map *map, double v[2])
{
    const double(*m)[AXES] = map->matrix;
    double determinant = m[0][0] * m[1][1] - m[0][1] * m[1][0], x = v[0], y = v[1];
    v[0] = is_diagonal(map) ? x / m[0][0] : (m[1][1] * x - m[0][1] * y) / determinant;
    v[1] = is_diagonal(map) ? y / m[1][1] : (m[0][0] * y - m[1][0] * x) / determinant;
}

/* A card is added only if it differs from what its absence means. */
static void update(tp_cards *cards, const char *keyword, double value, double otherwise)
{
    if (value != tp_cards_number(cards, keyword, otherwise))
        tp_cards_set_real(cards, keyword, value);
}

/* ---- The linear part ---- */

/* Old files have PC001002, and some PC01_02, for PC1_2. */
static void rename_old_matrices(tp_cards *cards)
{
    for (size_t i = 0; i < tp_card_count(cards); i++) {
        char *card = tp_card_at(cards, i), *end;
        if (!tp_card_matches(card, "PC00# CD00# PC0#_#? CD0#_#?"))
            continue;
        tp_card_text old = tp_card_keyword(card);
        long number = strtol(old.text + 2, &end, 10);
        long row = *end ? number : number / 1000;
        long column = *end ? strtol(end + 1, &end, 10) : number % 1000;
        tp_card_rename(card, TP_KEY("%.2s%ld_%ld%s", old.text, row, column, end));
    }
}

static matrix read_matrix(const tp_cards *cards, const char *name, const char *letter,
                          double diagonal)
{
    matrix m;
    for (int i = 0; i < AXES; i++) {
        for (int j = 0; j < AXES; j++)
            m.at[i][j] = tp_cards_number(cards, TP_KEY("%s%d_%d%s", name, i + 1, j + 1, letter),
                                         i == j ? diagonal : 0);
    }
    return m;
}

static double product_at(const matrix *m, const tp_fits_map *map, int i, int j)
{
    double sum = 0;
    for (int k = 0; k < AXES; k++)
        sum += m->at[i][k] * map->matrix[k][j];
    return sum;
}

static void follow_cd(tp_cards *cards, const char *letter, const tp_fits_map *map)
{
    matrix cd = read_matrix(cards, "CD", letter, 0);
    for (int i = 0; i < AXES; i++) {
        bool is_left_out = true; /* readers then give the axis a step of 1 */
        for (int j = 0; j < AXES; j++)
            is_left_out &= cd.at[i][j] == 0 && cd.at[j][i] == 0;
        cd.at[i][i] += is_left_out;
    }
    for (int i = 0; i < AXES; i++) {
        for (int j = 0; j < AXES; j++) {
            double value = product_at(&cd, map, i, j);
            if (value != cd.at[i][j] || (i < 2 && j < 2 && !is_diagonal(map)))
                tp_cards_set_real(cards, TP_KEY("CD%d_%d%s", i + 1, j + 1, letter), value);
        }
    }
}

/* The PC matrix that CROTA stands for. It is the latitude axis that states the angle. */
static void read_rotation(const tp_cards *cards, matrix *pc)
{
    tp_card_text first = tp_cards_value(cards, "CTYPE1");
    int latitude = strncmp(first.text, "DEC-", 4) != 0 && strncmp(first.text + 1, "LAT", 3) != 0;
    int longitude = !latitude;
    double angle = tp_cards_number(cards, TP_KEY("CROTA%d", latitude + 1), 0) * M_PI / 180;
    double ratio = tp_cards_number(cards, TP_KEY("CDELT%d", latitude + 1), 1) /
                   tp_cards_number(cards, TP_KEY("CDELT%d", longitude + 1), 1);
    if (!isnormal(ratio))
        return;
    pc->at[0][0] = pc->at[1][1] = cos(angle);
    pc->at[longitude][latitude] = -ratio * sin(angle);
    pc->at[latitude][longitude] = sin(angle) / ratio;
}

/* How many of the input's pixels one of the output's spans; negative along an axis that is flipped.
 */
static double step_of(const tp_fits_map *map, int axis)
{
    return axis >= 2 || is_diagonal(map) ? map->matrix[axis][axis]
                                         : hypot(map->matrix[0][axis], map->matrix[1][axis]);
}

/* CDELT takes the change of scale, as many programs read a pixel's size there. Unless the axes mix,
 * CROTA stays true with that. */
static void follow_pc(tp_cards *cards, const char *letter, const tp_fits_map *map)
{
    bool has_cd = tp_cards_have(cards, TP_KEY("CD#_#%s", letter));
    bool has_pc = tp_cards_have(cards, TP_KEY("PC#_#%s", letter));
    matrix pc = read_matrix(cards, "PC", letter, 1);
    if (has_cd)
        follow_cd(cards, letter, map);
    if (!is_diagonal(map) && !*letter) {
        if (!has_pc)
            read_rotation(cards, &pc);
        tp_cards_remove(cards, "CROTA1 CROTA2", NULL);
    }
    bool cd_rules = has_cd && !has_pc; /* so CDELT only repeats it */
    if (cd_rules && !is_diagonal(map))
        tp_cards_remove(cards, TP_KEY("CDELT1%s CDELT2%s", letter, letter), NULL);
    for (int i = 0; i < AXES; i++) {
        tp_card_text cdelt = tp_format_keyword("CDELT%d%s", i + 1, letter);
        if (!cd_rules || tp_cards_find(cards, cdelt.text))
            update(cards, cdelt.text, tp_cards_number(cards, cdelt.text, 1) * step_of(map, i), 1);
        for (int j = 0; j < AXES && !cd_rules; j++) {
            tp_card_text keyword = tp_format_keyword("PC%d_%d%s", i + 1, j + 1, letter);
            double value = product_at(&pc, map, i, j) / step_of(map, i);
            if (i < 2 && j < 2 && !is_diagonal(map))
                tp_cards_set_real(cards, keyword.text, value);
            else
                update(cards, keyword.text, value, i == j);
        }
    }
}

/* `prefix` is CRPIX, or IRAF's LTV: where the pixel coordinates of another system's origin are. */
static void follow_point(tp_cards *cards, const char *prefix, const char *letter,
                         const tp_fits_map *map)
{
    double point[AXES];
    for (int i = 0; i < AXES; i++) {
        point[i] =
            tp_cards_number(cards, TP_KEY("%s%d%s", prefix, i + 1, letter), 0) - map->shift[i];
        point[i] /= i < 2 ? 1 : map->matrix[i][i];
    }
    undo_matrix(map, point);
    for (int i = 0; i < AXES; i++)
        update(cards, TP_KEY("%s%d%s", prefix, i + 1, letter), point[i], 0);
}

/* IRAF's LTM and LTV lead from the detector's pixels to the image's. */
static void follow_detector(tp_cards *cards, const tp_fits_map *map)
{
    matrix ltm = read_matrix(cards, "LTM", "", 1);
    follow_point(cards, "LTV", "", map);
    for (int j = 0; j < AXES; j++) {
        double column[2] = {ltm.at[0][j], ltm.at[1][j]};
        undo_matrix(map, column);
        for (int i = 0; i < AXES; i++)
            update(cards, TP_KEY("LTM%d_%d", i + 1, j + 1),
                   i < 2 ? column[i] : ltm.at[i][j] / map->matrix[i][i], i == j);
    }
}

/* ---- SIP, which adds polynomials f(u) to the offsets u from CRPIX ---- */

/* Of u^p v^q at the input's offsets: the factor of each u^i v^(p + q - i) at the output's. */
static void expand(const tp_fits_map *map, int p, int q, double terms[MOST_ORDER + 1])
{
    memset(terms, 0, (MOST_ORDER + 1) * sizeof *terms);
    terms[0] = 1;
    for (int degree = 1; degree <= p + q; degree++) {
        const double *row = map->matrix[degree > p];
        for (int i = degree; i >= 0; i--)
            terms[i] = terms[i] * row[1] + (i ? terms[i - 1] * row[0] : 0);
    }
}

/* With the input's offsets as M u, the new polynomials are f(M u) taken back through M. `suffix` is
 * empty, or P for the inverse pair. False if they cannot be followed. */
static bool follow_sip(tp_cards *cards, const char *suffix, const tp_fits_map *map)
{
    double made[MOST_ORDER + 1][MOST_ORDER + 1][2] = {0}, orders[2], terms[MOST_ORDER + 1];
    for (int k = 0; k < 2; k++)
        orders[k] = tp_cards_number(cards, TP_KEY("%c%s_ORDER", 'A' + k, suffix), -1);
    if (fmax(orders[0], orders[1]) > MOST_ORDER)
        return false;
    int order = (int)fmax(fmax(orders[0], orders[1]), -1);
    for (int p = 0; p <= order; p++) {
        for (int q = 0; p + q <= order; q++) {
            double old[2];
            for (int k = 0; k < 2; k++)
                old[k] =
                    p + q > orders[k]
                        ? 0
                        : tp_cards_number(cards, TP_KEY("%c%s_%d_%d", 'A' + k, suffix, p, q), 0);
            undo_matrix(map, old);
            expand(map, p, q, terms);
            for (int i = 0; i <= p + q; i++) {
                made[i][p + q - i][0] += old[0] * terms[i];
                made[i][p + q - i][1] += old[1] * terms[i];
            }
        }
    }
    for (int k = 0; k < 2 && order >= 0; k++) {
        tp_cards_set_whole(cards, TP_KEY("%c%s_ORDER", 'A' + k, suffix), order);
        for (int p = 0; p <= order; p++) {
            for (int q = 0; p + q <= order; q++)
                update(cards, TP_KEY("%c%s_%d_%d", 'A' + k, suffix, p, q), made[p][q][k], 0);
        }
    }
    return true;
}

/* ---- What cannot be followed ---- */

static void drop(tp_cards *cards, const char *patterns, const char *name, tp_text *lost)
{
    if (tp_cards_have(cards, patterns))
        tp_list_name(lost, name);
    tp_cards_remove(cards, patterns, NULL);
}

/* Tables are in other HDUs, which no output has. */
static void drop_tables(tp_cards *cards, tp_text *lost)
{
    bool looks_up = false;
    for (size_t i = 0; i < tp_card_count(cards); i++) {
        char *card = tp_card_at(cards, i);
        tp_card_text value = tp_card_value(card);
        looks_up |= tp_card_matches(card, "CPDIS#? CQDIS#?") && strcmp(value.text, "Lookup") == 0;
        if (strstr(value.text, "-TAB") && tp_card_matches(card, "CTYPE#?")) {
            tp_list_name(lost, "world coordinates that come from a table");
            memset(card, ' ', TP_CARD_BYTES);
        }
    }
    drop(cards, looks_up ? DISTORTIONS " " DETECTOR_TABLES : DETECTOR_TABLES,
         "the distortion tables of the WCS", lost);
}

void tp_fits_drop_further_wcs(tp_cards *cards, tp_text *lost)
{
    tp_text patterns = {0};
    static const char *const single[] = {"CRPIX", "CRVAL", "CTYPE", "CDELT", "CUNIT",
                                         "CROTA", "CNAME", "CRDER", "CSYER"};
    rename_old_matrices(cards);
    for (int axis = 3; axis <= AXES; axis++) {
        tp_text_printf(&patterns, "PC%d_#? PC#_%d? CD%d_#? CD#_%d? PV%d_#? PS%d_#? ", axis, axis,
                       axis, axis, axis, axis);
        for (int i = 0; i < TP_COUNT(single); i++)
            tp_text_printf(&patterns, "%s%d? ", single[i], axis);
    }
    cards->failed |= patterns.failed;
    if (!patterns.failed) {
        patterns.data[patterns.length - 1] = '\0';
        drop(cards, patterns.data, "the WCS beyond the second axis", lost);
    }
    tp_cards_remove(cards, "WCSAXES?", NULL);
    tp_text_free(&patterns);
}

void tp_fits_follow_wcs(tp_cards *cards, const tp_fits_map *map, tp_text *lost)
{
    bool scales = !tp_fits_only_shifts(map), moves = !tp_fits_stays(map);
    for (int i = 2; i < AXES; i++) {
        scales |= map->matrix[i][i] != 1;
        moves |= scales || map->shift[i] != 0;
    }
    drop_tables(cards, lost);
    if (!moves)
        return;
    if (scales)
        rename_old_matrices(cards);
    uint32_t letters = 0; /* bit 0 is the main system */
    for (size_t i = 0; i < tp_card_count(cards); i++) {
        tp_card_text keyword = tp_card_keyword(tp_card_at(cards, i));
        if (tp_card_matches(tp_card_at(cards, i), LINEAR))
            letters |= 1U << TP_MAX(keyword.text[strlen(keyword.text) - 1] - 'A' + 1, 0);
    }
    for (int i = 0; letters >> i; i++) {
        const char letter[] = {(char)(i ? 'A' + i - 1 : 0), 0};
        if (letters >> i & 1)
            follow_point(cards, "CRPIX", letter, map);
        if (letters >> i & 1 && scales)
            follow_pc(cards, letter, map);
    }
    if (tp_cards_have(cards, "LTV# LTM#_#"))
        follow_detector(cards, map);
    if (!tp_fits_only_shifts(map)) {
        tp_cards_remove(cards, "A_DMAX B_DMAX", NULL);
        if (!follow_sip(cards, "", map) || !follow_sip(cards, "P", map))
            drop(cards, SIP, "the SIP distortion of the WCS", lost);
    }
    if (!tp_fits_stays(map)) {
        drop(cards, DISTORTIONS, "the distortion of the WCS", lost);
        if (tp_cards_have(cards, "AMDX#"))
            drop(cards, PLATE, "the plate solution", lost);
    }
}
