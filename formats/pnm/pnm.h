/* The Netpbm family: PBM, PGM and PPM, plain and binary, then PAM and PFM. */
#ifndef TP_FORMATS_PNM_PNM_H
#define TP_FORMATS_PNM_PNM_H

#include "formats/common/format.h"

/* "pnm" writes PGM or PPM, as the image is, and is the one that reads all three. */
extern const tp_format tp_pbm_format, tp_pgm_format, tp_ppm_format, tp_pnm_format, tp_pam_format,
    tp_pfm_format;

#endif
