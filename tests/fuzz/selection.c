#include "formats/select/selection.h"
#include "fuzz.h"

#include <string.h>

/* A byte for the size of the axis, then a selection. Every place must lie on the axis, and a list
 * that passes for one range must be that range. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char text[256] = "";
    if (size < 1)
        return 0;
    memcpy(text, data + 1, TP_MIN(size - 1, sizeof text - 1));
    const tp_options options = {.select = (const char *const[]){text, NULL}};
    tp_volume_channel channels[3] = {{.name = "DAPI"}, {.name = "488"}};
    tp_copy_name(channels[2].name, text + strcspn(text, ","));
    const tp_volume names = {.channels = channels, .channel_count = TP_COUNT(channels)};
    tp_error error;
    for (int axis = 0; axis < TP_AXES && tp_check_selection(&options, &error); axis++) {
        const char *list = tp_selected_list(&options, axis);
        const tp_volume *own = axis == TP_PLANE_C ? &names : NULL;
        tp_places places = {0};
        bool ok = list && tp_resolve_list(list, axis, 1 + data[0], own, &places, &error);
        int64_t first, end;
        bool is_run = ok && !own && tp_list_is_run(list, &first, &end);
        if (ok &&
            (places.count < 1 || (is_run && places.count != TP_MIN(end, 1 + data[0]) - first)))
            abort();
        for (int i = 0; ok && i < places.count; i++) {
            if (places.at[i] < 0 || places.at[i] > data[0] || (is_run && places.at[i] != first + i))
                abort();
        }
        free(places.at);
    }
    return 0;
}
