/* Where a kernel file is looked for. */
#ifndef TP_KERNELS_TEXT_SEARCH_H
#define TP_KERNELS_TEXT_SEARCH_H

/* Looks beside the file `named_in`, which may be NULL; in the working folder; in the folders of
 * TILEPIPE_KERNELS; and among the installed samples. Returns the path, or else the name itself, to
 * be freed; NULL without memory. */
char *tp_find_kernel_file(const char *name, const char *named_in);

#endif
