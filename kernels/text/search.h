/* Where a kernel file is looked for. */
#ifndef TP_KERNELS_TEXT_SEARCH_H
#define TP_KERNELS_TEXT_SEARCH_H

#include <stdbool.h>

typedef bool tp_folder_visit(void *user, const char *folder);

/* Visits the folders of TILEPIPE_KERNELS, and then those where the samples may be, until a visit
 * returns true. Returns whether one did. A folder need not exist, and may come twice. */
bool tp_visit_kernel_folders(tp_folder_visit *visit, void *user);

/* Looks beside the file `named_in`, which may be NULL; in the working folder; in the folders of
 * TILEPIPE_KERNELS; and among the installed samples. Returns the path, or else the name itself, to
 * be freed; NULL without memory. */
char *tp_find_kernel_file(const char *name, const char *named_in);

#endif
