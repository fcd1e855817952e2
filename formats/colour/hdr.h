/* The curves of HDR, from ITU-R BT.2100 and BT.2390. Light is in units of reference white, which
 * is 203 cd/m2. A peak is in cd/m2. */
#ifndef TP_FORMATS_COLOUR_HDR_H
#define TP_FORMATS_COLOUR_HDR_H

#define TP_PQ_PEAK 10000.0
#define TP_HLG_PEAK 1000.0 /* of the reference display, on which a signal of 75% is white */

double tp_pq_light(double signal);

/* Scene light from 0 to 1, and what that is multiplied by at a given scene luminance. */
double tp_hlg_scene_light(double signal);
double tp_hlg_display_gain(double luminance);

/* What that light is multiplied by, so that `peak` becomes white and shadows stay as they are. */
double tp_tone_gain(double light, double peak);

#endif
