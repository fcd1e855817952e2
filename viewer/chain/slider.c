/* Between a place on a slider and an argument. */
#include "viewer/chain/settings.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    STEPS = 100 /* of a key, from end to end */
};

view_widget view_widget_of(const view_control *control)
{
    return control->traits.is_switch                       ? VIEW_SWITCH
           : control->traits.is_colour                     ? VIEW_COLOUR
           : control->declared.kind == TP_PARAMETER_CHOICE ? VIEW_CHOICE
           : control->declared.kind <= TP_PARAMETER_INT    ? VIEW_SLIDER
                                                           : VIEW_FIELD;
}

tp_short_text view_choice_at(const char *choices, int place)
{
    for (; place > 0 && *choices; place--) {
        choices += strcspn(choices, "|");
        choices += *choices == '|';
    }
    tp_short_text word;
    snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(choices, "|"), choices);
    return word;
}

/* How many choices come before `text`; all, if it is none of them. */
static int place_of_choice(const char *choices, const char *text)
{
    int place = 0;
    while (*view_choice_at(choices, place).text &&
           strcmp(view_choice_at(choices, place).text, text) != 0)
        place++;
    return place;
}

view_scale view_scale_of(const view_control *control, const tp_layout *input, bool raw)
{
    const tp_parameter *declared = &control->declared;
    if (declared->kind == TP_PARAMETER_CHOICE)
        return (view_scale){0, place_of_choice(declared->choices, "") - 1, 1};
    double low = declared->low, high = declared->high;
    double side = declared->extent * (declared->axis == TP_AXIS_X ? input->width : input->height);
    double usual = 0, first = 0;
    if (declared->preset)
        tp_parse_number(declared->preset, &usual);
    if (control->first)
        tp_parse_number(control->first, &first);
    if (side > 0)
        return (view_scale){low, TP_CLAMP(fmax(side, first), low, high), 1};
    if (low > 0 && high >= 1000 * low && declared->kind == TP_PARAMETER_FLOAT) {
        usual = first > 0 ? first : usual > 0 ? usual : 1;
        double reach = declared->preset ? 20 : 4;
        return (view_scale){fmax(low, usual / reach), fmin(high, usual * reach), 0};
    }
    usual = fmax(1, fmax(fabs(usual), fabs(first)));
    if (high - low > 1e12 * usual) { /* any value that a sample may have */
        double reach = fmax(2 * usual, raw ? tp_full_scale(input->depth) : 0);
        return (view_scale){fmax(low, -reach / 2), fmin(high, reach), 1};
    }
    return (view_scale){low, high, high - low >= 30 * usual && low <= 1 && high > 0 ? 3 : 1};
}

static double straighten(view_scale scale, double value)
{
    return scale.power > 0 ? copysign(pow(fabs(value), 1 / scale.power), value) : log(value);
}

static double value_at(view_scale scale, double place)
{
    double low = straighten(scale, scale.low), high = straighten(scale, scale.high);
    double straight = low + TP_CLAMP(place, 0, 1) * (high - low);
    return scale.power > 0 ? copysign(pow(fabs(straight), scale.power), straight) : exp(straight);
}

double view_slider_place(const view_control *control, view_scale scale)
{
    const char *text = control->declared.text;
    double value = scale.low;
    if (text && control->declared.kind == TP_PARAMETER_CHOICE)
        value = place_of_choice(control->declared.choices, text);
    else if (text)
        value = control->declared.value;
    double low = straighten(scale, scale.low), high = straighten(scale, scale.high);
    value = straighten(scale, TP_CLAMP(value, scale.low, scale.high));
    return high > low ? (value - low) / (high - low) : 0;
}

tp_short_text view_slider_text(const view_control *control, view_scale scale, double place)
{
    const tp_parameter *declared = &control->declared;
    double value = value_at(scale, place);
    if (declared->kind == TP_PARAMETER_CHOICE)
        return view_choice_at(declared->choices, (int)lround(value));
    if (declared->kind == TP_PARAMETER_INT) {
        tp_short_text whole;
        snprintf(whole.text, sizeof whole.text, "%ld",
                 lround(TP_CLAMP(value, ceil(declared->low), floor(declared->high))));
        return whole;
    }
    /* No more digits than the hand can tell apart. Powers of ten are exact only above 1. */
    double grain = value_at(scale, place + 0.5 / STEPS) - value_at(scale, place - 0.5 / STEPS);
    int digits = grain > 0 ? (int)-floor(log10(fmax(grain, 1e-6 * (scale.high - scale.low)))) : 0;
    double ten = pow(10, abs(digits));
    value = digits > 0 ? round(value * ten) / ten : round(value / ten) * ten;
    value = place <= 0 ? scale.low : place >= 1 ? scale.high : value;
    return tp_number_text(TP_CLAMP(value, declared->low, declared->high) + 0.0); /* not -0 */
}

tp_short_text view_slider_step(const view_control *control, view_scale scale, int direction)
{
    double place = view_slider_place(control, scale);
    tp_short_text now = view_slider_text(control, scale, place), next = now;
    for (int i = 1; i <= STEPS && strcmp(next.text, now.text) == 0; i++)
        next = view_slider_text(control, scale, place + (double)(direction * i) / STEPS);
    return next;
}
