/* A run's colour conversions, and the space that its options ask for. Each conversion is worked out
 * once and lasts as long as the run, so graph specs tell them apart by their addresses. */
#ifndef TP_PIPELINE_CORE_COLOURS_H
#define TP_PIPELINE_CORE_COLOURS_H

#include "formats/colour/convert.h"
#include "formats/common/format.h"
#include "kernels/spec.h"

/* Zero is a closed one. Any thread may use an open one. */
typedef struct tp_colours {
    bool has_target, target_is_grey;
    tp_colour_space target;
    uint8_t *target_file;

    tp_monitor monitor;
    struct tp_known_conversion *known;
    struct tp_odd_layer *odd_layers; /* of the present stack: those unlike its first */
    size_t odd_count;
} tp_colours;

/* `profile` is the option, which may be NULL. Close it even if this fails. */
bool tp_colours_open(tp_colours *colours, const char *profile, tp_error *error);
void tp_colours_close(tp_colours *colours);

/* Sets *conversion, to NULL if the spaces are alike. `to` is the target, or else has no profile. */
bool tp_colours_find(tp_colours *colours, const tp_colour_space *from, const tp_colour_space *to,
                     bool grey, const tp_conversion **conversion, tp_error *error);

/* Gives an input its conversion to the target, if there is one. Without a decoder it is sRGB. */
bool tp_convert_input(tp_colours *colours, const tp_decoder *decoder, tp_image_desc *image,
                      tp_error *error);

/* For a stack whose first layer is `first`: notes the conversion of layer number `index`. Once all
 * are noted, joining gives `first` one conversion that serves them all. */
bool tp_convert_layer(tp_colours *colours, const tp_decoder *decoder, const tp_image_desc *first,
                      int64_t index, tp_error *error);
bool tp_join_layer_conversions(tp_colours *colours, int layers, tp_image_desc *first,
                               tp_error *error);

#endif
