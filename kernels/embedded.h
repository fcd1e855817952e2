/* The .cl files in the subfolders of kernels, which the build turns into C. */
#ifndef TP_KERNELS_EMBEDDED_H
#define TP_KERNELS_EMBEDDED_H

typedef struct tp_embedded {
    const char *name; /* without folder or extension; NULL ends a list */
    const char *text;
} tp_embedded;

extern const tp_embedded tp_embedded_filters[], tp_embedded_lib[], tp_embedded_codecs[];

/* Returns the text of the file with that name, or NULL. */
const char *tp_embedded_find(const tp_embedded *list, const char *name);

#endif
