/* How an image that was decoded at a lower resolution lies in the full one. */
#ifndef TP_BASE_REDUCTION_H
#define TP_BASE_REDUCTION_H

/* Along each axis (x, then y), reduced pixel i stands for `factor` full ones, from
 * i * factor - overhang. Zero is an image that is not reduced. */
typedef struct tp_reduction {
    int factor;
    int full[2];     /* the full width and height */
    int overhang[2]; /* not 0 if mirroring has put a partial pixel first */
} tp_reduction;

#endif
