#include "formats/common/levels.h"

#include "base/text.h"

bool tp_levels_check(const tp_levels *levels, int level, tp_error *error)
{
    if (level < levels->count)
        return true;
    if (levels->count == 1)
        return tp_fail(error, "it has no level %d; its only level is 0, the full size", level);
    tp_text list = {0};
    for (int i = 0; i < levels->count; i++)
        tp_text_printf(&list, "%s%d (%dx%d)", i ? ", " : "", i, levels->sides[i][0],
                       levels->sides[i][1]);
    tp_error_set(error, TP_FAILED, "it has no level %d; its levels are %s", level,
                 tp_text_string(&list));
    tp_text_free(&list);
    return false;
}
