#include "formats/metadata/affine.h"

#include <math.h>

/* steps[a] is how far one pixel along the output's axis a goes in the input. */
static void unit_steps(const tp_transform *transform, double steps[2][2])
{
    tp_transform linear = *transform;
    linear.origin[0] = linear.origin[1] = 0;
    for (int axis = 0; axis < 2; axis++) {
        steps[axis][axis] = 1;
        steps[axis][!axis] = 0;
        tp_transform_point_back(&linear, steps[axis]);
    }
}

tp_pixel_map tp_pixel_map_of(const tp_change *change)
{
    int turn = change->orientation;
    const bool reversed[2] = {turn == 2 || turn == 3 || turn >= 7,
                              turn == 3 || turn == 4 || turn == 6 || turn == 7};
    double steps[2][2];
    unit_steps(&change->transform, steps);
    tp_pixel_map map;
    for (int axis = 0; axis < 2; axis++) {
        int upright = axis ^ (turn >= 5);
        double start = change->transform.origin[upright];
        double side = upright ? change->from.height : change->from.width;
        map.start[axis] = reversed[axis] ? side - start : start;
        for (int along = 0; along < 2; along++)
            map.step[axis][along] = (reversed[axis] ? -1 : 1) * steps[along][upright];
    }
    return map;
}

tp_pixel_map tp_pixel_map_from_centre(tp_pixel_map map)
{
    for (int axis = 0; axis < 2; axis++)
        map.start[axis] += 0.5 * (map.step[axis][0] + map.step[axis][1] - 1);
    return map;
}

void tp_pixel_map_point(const tp_pixel_map *map, double point[2])
{
    const tp_transform steps = {.scale = {map->step[0][0], map->step[1][1]},
                                .skew = {map->step[0][1], map->step[1][0]}};
    for (int axis = 0; axis < 2; axis++)
        point[axis] -= map->start[axis];
    tp_transform_point_back(&steps, point);
}

bool tp_resolution_follow(double resolution[2], const tp_transform *transform)
{
    const double most_slant = 0.01; /* a resize rounds its sides, so few pixels are quite square */
    const double old[2] = {resolution[0], resolution[1]};
    if (!tp_transform_is_oblique(transform)) {
        bool swaps = tp_transform_swaps(transform);
        for (int axis = 0; axis < 2; axis++)
            resolution[axis] =
                old[axis ^ swaps] * fabs(swaps ? transform->skew[axis] : transform->scale[axis]);
        return true;
    }
    resolution[0] = resolution[1] = 0;
    if (!(old[0] > 0 && old[1] > 0))
        return !(old[0] > 0 || old[1] > 0);
    double sides[2][2], lengths[2];
    unit_steps(transform, sides);
    for (int axis = 0; axis < 2; axis++) {
        sides[axis][0] /= old[0];
        sides[axis][1] /= old[1];
        lengths[axis] = hypot(sides[axis][0], sides[axis][1]);
    }
    double slant =
        (sides[0][0] * sides[1][0] + sides[0][1] * sides[1][1]) / lengths[0] / lengths[1];
    if (!(fabs(slant) <= most_slant))
        return false;
    for (int axis = 0; axis < 2; axis++)
        resolution[axis] = 1 / lengths[axis];
    return true;
}

bool tp_moves_pixels(const tp_change *change)
{
    return change->orientation > 1 || !tp_transform_is_identity(&change->transform);
}

void tp_affine_follow(tp_affine *affine, const tp_pixel_map *map)
{
    for (int row = 0; row < 2; row++) {
        double *terms = affine->terms[row];
        const double stored[2] = {terms[1], terms[2]};
        for (int axis = 0; axis < 2; axis++) {
            terms[0] += stored[axis] * map->start[axis];
            terms[1 + axis] = stored[0] * map->step[0][axis] + stored[1] * map->step[1][axis];
        }
    }
}

static bool read_parted(const char *text, const char *separators, double *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        char word[128];
        text += strspn(text, separators);
        size_t length = strcspn(text, separators);
        if (length == 0 || length >= sizeof word)
            return false;
        memcpy(word, text, length);
        word[length - (text[length - 1] == ',')] = '\0';
        char *comma = strchr(word, ',');
        if (comma)
            *comma = '.';
        if (!tp_parse_number(word, &numbers[i]))
            return false;
        text += length;
    }
    return true;
}

bool tp_read_numbers(const char *text, double *numbers, int count)
{
    const char *space = " \t\r\n\x1a"; /* DOS ends a text with the last of these */
    return read_parted(text, space, numbers, count) ||
           (count > 1 && read_parted(text, " \t\r\n,", numbers, count));
}

void tp_write_number(tp_text *text, double number)
{
    if (number == floor(number) && fabs(number) < 1e15)
        tp_text_printf(text, "%lld", (long long)number);
    else
        tp_text_add(text, tp_number_text(number).text);
}

bool tp_world_read(const char *text, tp_affine *affine, tp_error *error)
{
    double lines[6];
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) /* a byte-order mark */
        text += 3;
    if (!tp_read_numbers(text, lines, 6))
        return tp_fail(error, "it does not start with six numbers");
    for (int row = 0; row < 2; row++) {
        double across = lines[row], down = lines[2 + row];
        if (across == 0 && down == 0)
            return tp_fail(error, "its pixels have no size");
        affine->terms[row][0] = lines[4 + row] - 0.5 * (across + down);
        affine->terms[row][1] = across;
        affine->terms[row][2] = down;
    }
    return true;
}

void tp_world_write(const tp_affine *affine, tp_text *text)
{
    for (int line = 0; line < 6; line++) {
        const double *terms = affine->terms[line % 2];
        tp_write_number(text,
                        line < 4 ? terms[1 + line / 2] : terms[0] + 0.5 * (terms[1] + terms[2]));
        tp_text_add(text, "\n");
    }
}
