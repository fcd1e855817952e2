#include "tiling/groups.h"

bool tp_shrink_group(tp_shape *shape, size_t most_items)
{
    const int least_for_lines = 4; /* resample.cl loads four rows' weights side by side */
    while (tp_group_items(shape) > most_items) {
        if (shape->group[1] > 1) {
            shape->group[1] /= 2;
            if (shape->sharing == TP_COLUMN_EACH)
                shape->block[1] /= 2;
            continue;
        }
        shape->group[0] /= 2;
        if (shape->sharing == TP_ANY_SHARE)
            continue;
        int *lines = &shape->block[shape->sharing == TP_ROW_EACH];
        *lines = TP_MIN(*lines, shape->group[0] - shape->margin);
        if (*lines < 1 || shape->group[0] < least_for_lines)
            return false;
    }
    return true;
}
